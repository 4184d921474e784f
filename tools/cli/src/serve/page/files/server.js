// Asking the server, and what the page does while it waits or after a failure.

import { $, sentence } from "./dom.js";

let waiting = 0;

async function request(question, parameters, signal) {
  // The token is kept for this tab, and never enters the address.
  const token = sessionStorage.getItem("token");
  const headers = token ? { Authorization: `Bearer ${token.replace(/[^!-~]/g, "?")}` } : {};
  const reply = await fetch(`page/${question}?${new URLSearchParams(parameters)}`, { headers, signal }).catch(() => {
    throw new Error("The server does not answer. Is `vintagedb serve` still running?");
  });
  if (reply.status === 401) {
    $("token-field").hidden = false;
    throw new Error(token ? "That is not the server's token." : "Enter the server's token.");
  }
  if (reply.ok) return reply;
  const refusal = await reply.json().catch(() => ({ error: `The server failed with status ${reply.status}.` }));
  throw new Error(sentence(refusal.error));
}

export async function ask(question, parameters = [], signal = undefined) {
  const answer = await (await request(question, parameters, signal)).json();
  signal?.throwIfAborted();
  return answer;
}

export const fetchFile = async (question, parameters) => (await request(question, parameters)).blob();

function complain(error) {
  $("error").textContent = error.message;
  $("failure").hidden = false;
}

// Work of which only the latest counts: starting it again stops what is under way.
export class Lane {
  #controller = new AbortController();

  stop() {
    this.#controller.abort();
  }

  async run(work, onFailure = () => {}) {
    this.stop();
    this.#controller = new AbortController();
    const { signal } = this.#controller;
    document.body.ariaBusy = ++waiting > 0;
    try {
      await work(signal);
    } catch (error) {
      if (signal.aborted) return;
      complain(error);
      onFailure();
    } finally {
      document.body.ariaBusy = --waiting > 0;
    }
  }
}
