"""Adam (Kingma and Ba, 2015): gradient descent with an adaptive step size per parameter."""

import numpy as np

from helpers.inputs.validation import Array

_BETA_1 = 0.9  # decay rate of the gradient's moving average
_BETA_2 = 0.999  # decay rate of the squared gradient's moving average
_FLUSH_TO_ZERO_BELOW = 1e-100


class Adam:
    """Updates `parameters` in place by -rate * mean(gradient) / √mean(gradient²).

    >>> adam = Adam(np.zeros(2), learning_rate=0.1)
    >>> adam.step(np.array([500.0, -0.5]))
    >>> adam.parameters.round(3)
    array([-0.1,  0.1])
    """

    def __init__(self, parameters: Array, learning_rate: float) -> None:
        self.parameters = parameters
        self.learning_rate = learning_rate
        self.first_moment = np.zeros_like(parameters)
        self.second_moment = np.zeros_like(parameters)
        self.step_count = 0

    def step(self, gradient: Array) -> None:
        """Update the moment estimates with `gradient`, and then the parameters."""
        self.step_count += 1
        self.first_moment *= _BETA_1
        self.first_moment += (1 - _BETA_1) * gradient
        self.second_moment *= _BETA_2
        self.second_moment += (1 - _BETA_2) * gradient * gradient
        # Bias correction: both moving averages start at 0.
        correction = (1 - _BETA_2**self.step_count) ** 0.5 / (1 - _BETA_1**self.step_count)
        denominator = np.sqrt(self.second_moment) + 1e-8
        self.parameters -= self.learning_rate * correction * self.first_moment / denominator
        if self.step_count % 100 == 0:
            # An unused weight decays toward 0, and arithmetic on subnormal numbers is very slow.
            for array in (self.parameters, self.first_moment):
                array[np.abs(array) < _FLUSH_TO_ZERO_BELOW] = 0
