"""Correct answers, implemented differently from the reference solutions."""

import math
import statistics

average_mass = "15/3"
log_of_product = math.log(math.exp(-3) * math.exp(-5))
spread = statistics.pstdev([1, 3, 3, 9])


def to_kilograms(grams):
    return 0.001 * grams


def mean_above(values, limit):
    values_above = [value for value in values if value > limit]
    return sum(values_above) / len(values_above)


def column_ranges(table):
    return [max(column) - min(column) for column in table.T]
