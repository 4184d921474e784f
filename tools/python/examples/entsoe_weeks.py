"""Four generated weeks of a power market, for trying ``vintagedb entsoe`` without a token. No value is real.

They end today, and tomorrow has only its load forecast, as on the morning of an auction. Run it with
``python entsoe_weeks.py weeks.csv``. It prints tomorrow's date.
"""

import argparse
import datetime as dt
import sys

import numpy as np
import pandas as pd

MARKET = "Europe/Berlin"


def weeks(tomorrow: dt.date) -> pd.DataFrame:
    """The four inputs by the hour, in UTC."""
    first, end = (tomorrow + dt.timedelta(days) for days in (-28, 1))
    hours = pd.date_range(first, end, freq="h", tz=MARKET, inclusive="left", name="valid_time")
    random, daylight = np.random.default_rng(0), np.sin(2 * np.pi * (hours.hour.to_numpy() - 6) / 24)
    load = 12000 + 2500 * daylight - 1200 * (hours.weekday >= 5) + random.normal(0, 150, len(hours))
    wind = 2500 + 2000 * np.sin(random.normal(0, 0.15, len(hours)).cumsum())
    solar = 3000 * daylight.clip(0)
    price = (load - wind - solar) / 100 + random.normal(0, 5, len(hours))
    columns = {"day_ahead_price": price, "load_forecast": load, "wind_forecast": wind, "solar_forecast": solar}
    frame = pd.DataFrame(columns, hours).round(2)
    frame.loc[hours.date == tomorrow, frame.columns != "load_forecast"] = np.nan
    return frame.tz_convert("UTC")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", help="the CSV file to write")
    file, tomorrow = parser.parse_args().file, pd.Timestamp.now(MARKET).date() + dt.timedelta(1)
    weeks(tomorrow).to_csv(file)
    print(f"{file}: four generated weeks, not ENTSO-E's data", file=sys.stderr)
    print(tomorrow)
