"""The search's trials in Optuna's own storage, which its tools can open."""

from collections.abc import Iterator
from datetime import datetime
from functools import cached_property
from pathlib import Path

import optuna
from optuna.storages import RDBStorage
from optuna.trial import FrozenTrial, TrialState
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

    def times(self) -> list[tuple[float | None, float | None]]:
        """When each trial started and ended."""
        stored = self._storage.get_all_trials(self._study_id, deepcopy=False)
        return [(_seconds(own.datetime_start), _seconds(own.datetime_complete)) for own in stored]

    def add(self, trial: Trial, started: float | None = None, ended: float | None = None) -> None:
        """The next trial, in whatever state it is."""
        template = self._as_optuna(trial)
        if started:
            template.datetime_start = datetime.fromtimestamp(started)
        if ended:
            template.datetime_complete = datetime.fromtimestamp(ended)
        self._storage.create_new_trial(self._study_id, template)

    def update(self, trial: Trial) -> None:
        """Store a running trial's promotion, or its end. A crash half-way leaves it running."""
        storage, now = self._storage, self._as_optuna(trial)
        trial_id = storage.get_trial_id_from_study_id_trial_number(self._study_id, trial.number)
        for step, value in now.intermediate_values.items():
            storage.set_trial_intermediate_value(trial_id, step, value)
        for key in now.user_attrs.keys() - {"search"}:
            storage.set_trial_user_attr(trial_id, key, now.user_attrs[key])
        for key, value in now.system_attrs.items():
            storage.set_trial_system_attr(trial_id, key, value)
        if now.state.is_finished():
            storage.set_trial_state_values(trial_id, now.state, now.values)

    def _as_optuna(self, trial: Trial) -> FrozenTrial:
        given = {
            "search": trial.search,
            "failure": trial.failure and trial.failure._asdict(),
            "promoted_to": any(trial.promoted_to) and trial.promoted_to,
        }
        notes = {key: value for key, value in given.items() if value}
        own = optuna_trial(trial.params, self._space, state=TrialState.RUNNING, user_attrs=notes)
        if trial.state is State.RUNNING:
            return own
        rules = self._rules
        means = trial.means(trial.seeds_used(rules.seeds))
        own.intermediate_values = {step: rules.value(mean) for step, mean in means.items()}
        if not trial.failure:
            last = means[max(means)]
            own.set_user_attr("scores", last.metrics)
            for name, over in rules.constraints(last).items():
                own.set_constraint(name, over)
            own.values = [rules.value(last)] if trial.state is State.COMPLETE else None
        own.state, own.datetime_complete = STATES[trial.state], datetime.now()
        return own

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


def _seconds(moment: datetime | None) -> float | None:
    return moment.timestamp() if moment else None
