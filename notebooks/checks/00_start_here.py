"""Exercises for the opening notebook: two to try the checker on, and four for the primer."""

from typing import Any

import numpy as np

from helpers.exercises import AnyOf, Function, Mistake, Value

average_mass = Value(
    "average_mass",
    right=5.0,
    mistakes=[
        Mistake("the total", "That is their total mass. Now share it among the penguins.", 15),
        Mistake(
            "missing brackets",
            "That is 3 + 4 + 8 / 3, in which only the 8 is divided. Put the sum in brackets.",
            3 + 4 + 8 / 3,
        ),
        Mistake("the median", "That is the middle value, the median. The mean uses all three.", 4),
        Mistake("divides by two", "That is half of the total, but there are three penguins.", 7.5),
    ],
    hints=["Add the three masses, then divide by how many there are."],
)


def _generate_to_kilograms_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    return {"grams": int(rng.integers(80)) * [250, 50, 1, 12.5][size % 4]}


to_kilograms = Function(
    "to_kilograms",
    right=lambda grams: grams / 1000,
    inputs=_generate_to_kilograms_case,
    mistakes=[
        Mistake(
            "multiplies",
            "This makes the number 1,000 times larger. A kilogram is larger than a gram, so the "
            "number should get smaller.",
            lambda grams: grams * 1000,
        ),
        Mistake(
            "whole-number division",
            "This throws away the fraction, as `//` does. A single `/` keeps it.",
            lambda grams: grams // 1000,
        ),
        Mistake(
            "a hundred grams",
            "This counts 100 grams to the kilogram. A kilogram is 1,000 grams.",
            lambda grams: grams / 100,
        ),
        Mistake(
            "still grams",
            "This gives the mass back unchanged, still in grams.",
            lambda grams: grams,
        ),
        Mistake(
            "whole kilograms",
            "This rounds to whole kilograms. Keep the fraction.",
            lambda grams: round(grams / 1000),
        ),
        Mistake(
            "the remainder",
            "This gives the grams left over after the whole kilograms.",
            lambda grams: grams % 1000,
        ),
        Mistake(
            "text with a unit",
            "This gives text with the unit in it. Return the number alone.",
            lambda grams: f"{grams / 1000} kg",
        ),
    ],
    hints=["What do you do to 4000 to get 4? Do that to `grams`, after the word `return`."],
)


def _generate_mean_above_case(rng: np.random.Generator, size: int) -> dict[str, Any] | None:
    values, limit = rng.integers(-5, 10, size + 1), int(rng.integers(-4, 8))
    if size % 3 == 0:
        values, limit = values / 2, limit / 2
    return {"values": values, "limit": limit} if (values > limit).any() else None


mean_above = Function(
    "mean_above",
    right=lambda values, limit: values[values > limit].mean(),
    inputs=_generate_mean_above_case,
    mistakes=[
        Mistake(
            "mean of the mask",
            "This gives the share of values over the limit, which is the mean of the mask. Use the"
            " mask to pick the values first.",
            lambda values, limit: (values > limit).mean(),
        ),
        Mistake(
            "includes the limit",
            "Values equal to the limit count here, but they are not greater than it.",
            lambda values, limit: values[values >= limit].mean(),
        ),
        Mistake(
            "divides by all the values",
            "This is the right total, divided by the length of the whole array. Only the values "
            "over the limit should count.",
            lambda values, limit: values[values > limit].sum() / len(values),
        ),
        Mistake(
            "no mean",
            "Those are the right values. Now take their mean.",
            lambda values, limit: values[values > limit],
        ),
        Mistake(
            "the total",
            "This gives the total of the values over the limit, not their mean.",
            lambda values, limit: values[values > limit].sum(),
        ),
        Mistake(
            "ignores the limit",
            "This gives the mean of all the values, whatever the limit is.",
            lambda values, limit: values.mean(),
        ),
        Mistake(
            "only the first",
            "This gives the first value over the limit. The later ones count too.",
            lambda values, limit: values[values > limit][0],
        ),
        Mistake(
            "only the last",
            "This gives the last value over the limit. The earlier ones count too.",
            lambda values, limit: values[values > limit][-1],
        ),
        Mistake(
            "the mask",
            "This is the mask: True or False for each value. Use it to pick values.",
            lambda values, limit: values > limit,
        ),
    ],
    hints=["`values > limit` is the mask.", "Put the mask in square brackets after `values`."],
)


def _generate_column_ranges_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    return {
        "table": rng.integers(-9, 10, (2 + size // 3, rng.integers(2, 5))) / rng.choice([1, 1, 2])
    }


column_ranges = Function(
    "column_ranges",
    right=lambda table: table.max(axis=0) - table.min(axis=0),
    inputs=_generate_column_ranges_case,
    mistakes=[
        Mistake(
            "wrong axis",
            "That gives one answer for each row. The other axis gives one for each column.",
            lambda table: table.max(axis=1) - table.min(axis=1),
        ),
        Mistake(
            "no axis",
            "That is one range for the whole table. With an `axis`, `max` and `min` give one for "
            "each column.",
            lambda table: table.max() - table.min(),
        ),
        Mistake(
            "last row minus first",
            "This is the last row minus the first, but the rows are not sorted.",
            lambda table: table[-1] - table[0],
        ),
        Mistake(
            "only the largest",
            "These are the largest values, with nothing subtracted.",
            lambda table: table.max(axis=0),
        ),
        Mistake(
            "one smallest value",
            "This subtracts the whole table's smallest value. Each column has its own.",
            lambda table: table.max(axis=0) - table.min(),
        ),
        Mistake(
            "one largest value",
            "This starts from the whole table's largest value. Each column has its own.",
            lambda table: table.max() - table.min(axis=0),
        ),
        Mistake(
            "only the first column",
            "This gives the range of the first column alone. Give one for each column.",
            lambda table: np.ptp(table[:, 0]),
        ),
        Mistake(
            "largest is never negative",
            "Where a column is all negative, this takes 0 as its largest value.",
            lambda table: table.max(axis=0, initial=0) - table.min(axis=0),
        ),
    ],
    hints=["`table.max(axis=0)` gives the largest value in each column."],
)

log_of_product = Value(
    "log_of_product",
    right=-8.0,
    mistakes=[
        Mistake(
            "multiplies the logs",
            "That is -3 times -5. The numbers are multiplied, but their logarithms are not.",
            15,
        ),
        Mistake(
            "loses the sign",
            "Both numbers are below 1, so their product is too. What sign has its logarithm?",
            8,
        ),
        Mistake(
            "subtracts the logs",
            "That is the difference of the logarithms, which divides the numbers.",
            AnyOf(2, -2),
        ),
        Mistake(
            "one log too many",
            "That is the logarithm of 15. But -3 and -5 are logarithms already.",
            np.log(15),
        ),
        Mistake(
            "the product itself",
            "That is a times b itself. The question asks for its logarithm.",
            np.exp(-8),
        ),
    ],
    hints=["You don't need a or b themselves. A logarithm turns multiplying into adding."],
)

spread = Value(
    "spread",
    right=3.0,
    mistakes=[
        Mistake("the variance", "That is the variance. One step remains: the square root.", 9),
        Mistake(
            "no division",
            "That is the root of the sum of squares. Divide that sum by n first.",
            6,
        ),
        Mistake(
            "no squares",
            "That would mean no spread at all. Gaps above and below the mean always cancel, so "
            "square each before you add.",
            0,
        ),
        Mistake(
            "mean absolute gap",
            "That is the mean size of the gaps. The formula squares them, and takes a root last.",
            2.5,
        ),
        Mistake(
            "divides by n - 1",
            "That is the result with n - 1, which pandas and many calculators use. This formula "
            "divides by n.",
            12**0.5,
        ),
        Mistake(
            "root before dividing",
            "That is the root of the sum of squares, divided by n. The root comes last.",
            1.5,
        ),
    ],
    hints=["The mean is 4. How far is each value from it?", "The gaps are -3, -1, -1 and 5."],
)

EXERCISES = [average_mass, to_kilograms, mean_above, column_ranges, log_of_product, spread]
