"""Simulated tables to try the library on. None describes anything real."""

import numpy as np
import pandas as pd

from trueerror.data.settings import require_choice


def _homes(random: np.random.Generator) -> pd.DataFrame:
    area, age = random.uniform(35, 220, 120).round(), random.integers(0, 90, 120)
    district = random.choice(["centre", "harbour", "hills", "suburbs"], 120)
    premium = pd.Series(district).map({"centre": 70, "harbour": 40, "hills": 25, "suburbs": 0})
    price = 60 + 3.2 * area - 0.006 * area**2 - 0.6 * age + premium + random.normal(0, 35, 120)
    return pd.DataFrame({"price": price.round(), "area": area, "age": age, "district": district})


def _patients(random: np.random.Generator) -> pd.DataFrame:
    age, pressure, cholesterol, bmi = random.normal((60, 135, 5.4, 27), (10, 18, 1, 4), (400, 4)).T
    smoker = random.random(400) < 0.3
    risk = -1.3 + 0.06 * (age - 60) + 0.025 * (pressure - 135) + 0.3 * (cholesterol - 5.4) + smoker
    event = random.random(400) < 1 / (1 + np.exp(-risk))
    measures = {
        "age": age.round(),
        "pressure": pressure.round(),
        "cholesterol": cholesterol,
        "bmi": bmi,
    }
    answers = {"smoker": np.where(smoker, "yes", "no"), "event": np.where(event, "yes", "no")}
    return pd.DataFrame(measures | answers).round(1)


def _trial(random: np.random.Generator) -> pd.DataFrame:
    age, nodes = random.normal(58, 11, 500).round(), random.negative_binomial(1, 0.25, 500)
    treated, centre = random.integers(2, size=500), random.choice(["east", "north", "west"], 500)
    hazard = 0.008 * np.exp(0.002 * (age - 52) ** 2 + 0.6 * np.log1p(nodes) - 0.5 * treated - 0.5)
    ends, lost = random.exponential(1 / hazard), random.uniform(24, 120, 500)
    outcome = {"months": np.minimum(ends, lost).round(1), "died": (ends <= lost).astype(int)}
    return pd.DataFrame(
        outcome | {"age": age, "nodes": nodes, "treated": treated, "centre": centre}
    )


def _visits(random: np.random.Generator) -> pd.DataFrame:
    patient, dose = np.repeat(np.arange(50), 6), random.uniform(0, 10, 300)
    weight, own = random.normal(75, 12, 50)[patient], random.normal(0, 6, 50)[patient]
    response = 20 + 1.5 * dose + 0.2 * weight + own + random.normal(0, 3, 300)
    return pd.DataFrame(
        {"patient": patient + 1, "weight": weight, "dose": dose, "response": response}
    ).round(1)


def _sales(random: np.random.Generator) -> pd.DataFrame:
    dates, price = pd.date_range("2012-01-01", periods=144, freq="MS"), random.normal(10, 1, 144)
    drift = np.convolve(random.normal(0, 6, 173), 0.8 ** np.arange(30), "valid")
    sales = 400 - 12 * price + 25 * np.sin(dates.month * np.pi / 6) + drift
    return pd.DataFrame(
        {"date": dates, "month": dates.month, "price": price.round(2), "sales": np.round(sales)}
    )


_EXAMPLES = {
    "homes": _homes,
    "patients": _patients,
    "trial": _trial,
    "visits": _visits,
    "sales": _sales,
}


def example(name: str = "homes") -> pd.DataFrame:
    """Simulated "homes", "patients" (an event), "trial" (censored), "visits" (repeated) or "sales"
    (monthly)."""
    require_choice("example", name, _EXAMPLES)
    return _EXAMPLES[name](np.random.default_rng(0))
