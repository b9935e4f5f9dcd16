"""The search's trials in Optuna's own storage, which its tools can open."""

from collections.abc import Iterator
from datetime import datetime
from functools import cached_property
from pathlib import Path

import optuna
from optuna.storages import RDBStorage
from optuna.trial import TrialState
from sqlalchemy import URL, NullPool

from tightrope.tuning.search.proposals import from_labels, optuna_trial
from tightrope.tuning.search.ranking import Rules
from tightrope.tuning.search.trials import Failure, State, Trial
from tightrope.tuning.study_file.space import Space

#: How long to wait, in seconds, while another process reads or writes.
BUSY_TIMEOUT = 60
STATES = {
    State.RUNNING: TrialState.RUNNING,
    State.COMPLETE: TrialState.COMPLETE,
    State.PRUNED: TrialState.PRUNED,
    State.FAILED: TrialState.FAIL,
}


class OptunaStore:
    """One Optuna study in one SQLite file."""

    def __init__(self, file: Path, name: str, space: Space, rules: Rules) -> None:
        self._file = file
        self._name = name
        self._space = space
        self._rules = rules

    def create(self) -> None:
        optuna.create_study(
            storage=self._open(create=True),
            study_name=self._name,
            direction="maximize",
            load_if_exists=True,
        )

    def trials(self) -> Iterator[Trial]:
        """In order, and without their scores."""
        states = {theirs: ours for ours, theirs in STATES.items()}
        for stored in self._storage.get_all_trials(self._study_id, deepcopy=False):
            params = from_labels(stored.params, self._space)
            trial = Trial(stored.number, params, states[stored.state])
            if trial.state is State.FAILED:
                trial.failure = Failure(**stored.user_attrs["failure"])
            trial.promoted_to = tuple(stored.user_attrs.get("promoted_to", trial.promoted_to))
            trial.search = stored.user_attrs.get("search")
            yield trial

    def times(self, number: int) -> tuple[datetime | None, datetime | None]:
        """When a trial started and ended."""
        stored = self._storage.get_trial(self._trial_id(number))
        return stored.datetime_start, stored.datetime_complete

    def add(self, trial: Trial) -> None:
        notes = {"search": trial.search}
        template = optuna_trial(
            trial.params, self._space, state=TrialState.RUNNING, user_attrs=notes
        )
        self._storage.create_new_trial(self._study_id, template)

    def promote(self, trial: Trial) -> None:
        self._storage.set_trial_user_attr(
            self._trial_id(trial.number), "promoted_to", trial.promoted_to
        )

    def end(self, trial: Trial) -> None:
        """Store how a trial ended. Its state goes last, so a crash leaves it running."""
        storage, trial_id, rules = self._storage, self._trial_id(trial.number), self._rules
        means = trial.means(trial.seeds_used(rules.seeds))
        for step, mean in means.items():
            storage.set_trial_intermediate_value(trial_id, step, rules.value(mean))
        values = None
        if trial.failure:
            storage.set_trial_user_attr(trial_id, "failure", trial.failure._asdict())
        else:
            last = means[max(means)]
            storage.set_trial_user_attr(trial_id, "scores", last.metrics)
            constrained = optuna_trial(trial.params, self._space, state=TrialState.RUNNING)
            for name, over in rules.constraints(last).items():
                constrained.set_constraint(name, over)
            for key, value in constrained.system_attrs.items():
                storage.set_trial_system_attr(trial_id, key, value)
            values = [rules.value(last)] if trial.state is State.COMPLETE else None
        storage.set_trial_state_values(trial_id, STATES[trial.state], values)

    @cached_property
    def _storage(self) -> RDBStorage:
        return self._open(create=False)

    @cached_property
    def _study_id(self) -> int:
        return self._storage.get_study_id_from_name(self._name)

    def _open(self, *, create: bool) -> RDBStorage:
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        return RDBStorage(
            URL.create("sqlite", database=str(self._file)).render_as_string(),
            engine_kwargs={"connect_args": {"timeout": BUSY_TIMEOUT}, "poolclass": NullPool},
            skip_table_creation=not create,
        )

    def _trial_id(self, number: int) -> int:
        return self._storage.get_trial_id_from_study_id_trial_number(self._study_id, number)
