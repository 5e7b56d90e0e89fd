"""Generated ratings and reviews."""

import numpy as np
import pandas as pd

FAST_SGD = ["model.epochs=60", "model.decay=0.95", "model.learning_rate=0.03", "model.factors=3"]


def generate_ratings(users=120, items=30, items_per_user=14, seed=0):
    """Return ratings and a user table. Two groups of users like opposite items, and use different words."""
    rng = np.random.default_rng(seed)
    group = np.arange(users) % 2
    polarity = rng.choice([-1, 1], items)
    quality = rng.normal(0, 0.4, items)
    rows = []
    for user in range(users):
        for item in rng.choice(items, items_per_user, replace=False):
            stars = 3 + quality[item] + (2 * group[user] - 1) * polarity[item] + rng.normal(0, 0.4)
            words = " ".join(f"camp{group[user]}word{word}" for word in rng.integers(20, size=8))
            rows.append((f"{user:03}", f"item{item}", float(np.clip(round(2 * stars) / 2, 1, 5)), words))
    user_table = {"user": [f"{user:03}" for user in range(users)], "gender": np.array(["F", "M"])[group]}
    user_table["age"] = rng.integers(10, 70, users)
    return pd.DataFrame(rows, columns=["user", "item", "rating", "text"]), pd.DataFrame(user_table)


def generate_reviews(users=8, reviews_per_user=60, seed=0):
    """Everyone shares some words of praise and blame. "wicked" is praise from even users, and blame from odd ones."""
    rng = np.random.default_rng(seed)
    rows = []
    for user, index in np.ndindex(users, reviews_per_user):
        sentiment = rng.integers(-2, 3)
        wicked = rng.random() < 0.5
        words = [f"{'good' if sentiment > 0 else 'bad'}{word}" for word in rng.choice(4, abs(sentiment), replace=False)]
        words += ["wicked"] * wicked + [f"filler{word}" for word in rng.integers(30, size=4)] + [f"style{user % 2}"]
        stars = 5.5 + sentiment + (user % 3 - 1) + wicked * (1.5 if user % 2 == 0 else -1.5) + rng.normal(0, 0.3)
        rows.append((f"user{user}", f"item{index}", float(np.clip(round(stars), 1, 10)), " ".join(words) + " ."))
    return pd.DataFrame(rows, columns=["user", "item", "rating", "text"])


def generate_clicks(users=150, items_per_user=12, seed=0):
    """Return clicks, an item table and a user table. Each of three groups clicks only its 30 items."""
    rng = np.random.default_rng(seed)
    rows = [
        (f"u{user}", f"{'ABC'[user % 3]}{item}", pd.Timestamp("2020-01-01") + pd.Timedelta(hours=rng.integers(2000)))
        for user in range(users)
        for item in rng.choice(30, items_per_user, replace=False)
    ]
    subjects = {"A": "space rockets", "B": "garden roses", "C": "pasta sauces"}
    items = [(f"{group}{item}", f"{words} part{item}") for group, words in subjects.items() for item in range(30)]
    user_table = [(f"u{user}", ["pilot", "florist", "cook"][user % 3]) for user in range(users)]
    columns = (["user", "item", "time"], ["item", "title"], ["user", "job"])
    return tuple(pd.DataFrame(table, columns=names) for table, names in zip((rows, items, user_table), columns))


def generate_walks(users=300, items=40, length=10, seed=0):
    """Return clicks in order of time. Each user walks around one cycle of items, from a random start."""
    starts = np.random.default_rng(seed).integers(items, size=users)
    rows = [
        (f"u{user:03}", f"i{(start + step) % items:02}", 1_600_000_000 + step)
        for user, start in enumerate(starts)
        for step in range(length)
    ]
    return pd.DataFrame(rows, columns=["user", "item", "time"])
