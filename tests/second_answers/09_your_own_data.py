"""Correct answers, implemented differently from the reference solutions."""

import numpy as np

leaky_columns = ("meals_served", "total_bill")
simplest_good_model = "Decision Tree"


def fill_gaps(train, new):
    return np.where(np.isnan(new), np.nanmedian(train), new)


def already_met(train_ids, test_ids):
    unseen_count = 0
    for patient in test_ids:
        if train_ids.count(patient) == 0:
            unseen_count += 1
    return 1 - unseen_count / len(test_ids)
