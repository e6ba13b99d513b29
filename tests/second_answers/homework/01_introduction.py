"""Correct answers to the function questions, implemented differently from the solutions."""


def will_leave(minutes, calls, low, high):
    stays = minutes <= high and (calls < 4 or minutes >= low)
    return "no" if stays else "yes"


def accuracy_within(y_true, y_pred, label):
    predictions = [
        predicted for actual, predicted in zip(y_true, y_pred, strict=True) if actual == label
    ]
    return predictions.count(label) / len(predictions)


def learn_threshold(minutes, labels, thresholds):
    def count_correct(threshold):
        return sum(labels[minutes > threshold] == "yes") + sum(labels[minutes <= threshold] == "no")

    return max(thresholds, key=count_correct)
