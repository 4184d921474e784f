"""The short form in which the golden stores' expected.json holds an answer."""

import hashlib
import json


def abridged(answer):
    """`answer`, with each list of values that is over 400 characters of JSON replaced by a digest of that JSON."""
    if isinstance(answer, dict):
        return {key: abridged(value) for key, value in answer.items()}
    if isinstance(answer, list) and answer and isinstance(answer[0], dict):
        return [abridged(item) for item in answer]
    if isinstance(answer, list) and len(text := json.dumps(answer)) > 400:
        return f"{len(answer)} values, SHA-256 {hashlib.sha256(text.encode()).hexdigest()[:24]}"
    return answer
