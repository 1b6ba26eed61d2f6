"""Made-up payments in which the frauds differ in one known way."""

import random

from stream_app.engine import Engine
from stream_app.events import Configure, Features, Interaction, Label, Rebuild

START = 1_700_000_000
DAY = 86_400
ACCOUNTS = [f"a{number}" for number in range(400)]
FRAUDS = ACCOUNTS[::4]
OPEN_FRAUDS = FRAUDS[-10:]


def taught(signal, **settings):
    """An engine that knows the labels of all but the last 40 accounts, and the payments.

    The `signal` is a fraud's "amount", a "burst" of payments, its "age", "country" or "word".
    """
    draw = random.Random(0)
    payments = []
    for account in ACCOUNTS:
        is_fraud = account in FRAUDS
        for _ in range(4):
            amount = 9000 if is_fraud and signal == "amount" else draw.randrange(10, 200)
            days = draw.uniform(59, 60) if is_fraud and signal == "burst" else draw.uniform(0, 55)
            payer = draw.choice([other for other in ACCOUNTS if other != account])
            payments.append(
                Interaction(payer, account, "pays", {"amount": amount}, time=START + days * DAY)
            )
    payments.sort(key=lambda payment: payment.time)

    engine = Engine()
    engine.apply(Configure(["auto"], positive="fraud", **settings))
    for payment in payments:
        engine.apply(payment)
    for account in ACCOUNTS:
        engine.apply(Features(account, _features(draw, signal if account in FRAUDS else None)))
    for account in draw.sample(ACCOUNTS[:-40], 360):
        if account in FRAUDS:
            engine.apply(Label(account, "fraud"))
        elif settings.get("labelling") != "positive-only":
            engine.apply(Label(account, "ok"))
    engine.apply(Rebuild())  # which ends the fits
    return engine, payments


def _features(draw, signal):
    words = {f"word {draw.randrange(60)}": 1 for _ in range(3)}
    if signal == "word":
        words["prize" if draw.random() < 0.9 else "bonus"] = 1
    return {
        "age": draw.uniform(0, 20) if signal == "age" else draw.uniform(15, 900),
        "height": draw.uniform(150, 200),
        "country": "xx" if signal == "country" else draw.choice(["fr", "de", "es"]),
        **words,
    }
