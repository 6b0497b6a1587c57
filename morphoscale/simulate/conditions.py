"""The treatments: how often cells switch state, divide and die under each."""

from dataclasses import dataclass, replace

import numpy as np

from morphoscale.arrays import Floats

EC50 = 0.5
HILL_SLOPE = 1.5
DOSES = (0.03, 0.1, 0.3, 1.0, 3.0, 10.0)

_CONTROL_RATES = np.array([[0.0, 0.012, 0.012], [0.016, 0.0, 0.014], [0.016, 0.014, 0.0]])
# State 1's entry and exit rates add up to about the control's, so between the two chains its
# share is linear in the rates, and a dose's effect on rates and on proportions has one EC50.
_SHIFTED_RATES = np.array([[0.0, 0.026, 0.014], [0.009, 0.0, 0.008], [0.016, 0.026, 0.0]])


@dataclass(frozen=True, eq=False)
class Condition:
    """One treatment at one dose. Every rate is a probability per cell and frame."""

    name: str
    switching: Floats
    """From the row's state to the column's, with zeros on the diagonal."""
    division: float = 0.007
    death: float = 0.001
    dose: float | None = None

    @property
    def transition_matrix(self) -> Floats:
        """The Markov chain of the hidden states. Rows add up to 1."""
        staying: Floats = 1 - self.switching.sum(axis=1)
        return self.switching + np.diag(staying)

    @property
    def proportions(self) -> Floats:
        """The chain's stationary distribution p: the solution of p (I - T + ones) = ones."""
        balance = np.eye(len(self.switching)) - self.transition_matrix + 1
        return np.linalg.solve(balance.T, np.ones(len(balance)))


def _compound(dose: float) -> Condition:
    """Rates that go from the control's to those of `shifted` along a Hill curve."""
    response = 1 / (1 + (EC50 / dose) ** HILL_SLOPE)
    rates = _CONTROL_RATES + response * (_SHIFTED_RATES - _CONTROL_RATES)
    return Condition("compound", rates, dose=dose)


CONTROL = Condition("control", _CONTROL_RATES)
SHIFTED = Condition("shifted", _SHIFTED_RATES)
# Scaling every rate alike leaves the stationary distribution as it is.
RATES_ONLY = Condition("rates_only", 10 * _CONTROL_RATES)
TOXIC = replace(CONTROL, name="toxic", division=0.001, death=0.018)
DOSE_SERIES = tuple(_compound(dose) for dose in DOSES)
