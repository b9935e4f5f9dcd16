"""Makes one driver the only writer of a study: of its folder, and of its copy in storage."""

import json
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from tightrope.algorithms.stores import Store, StoreError, open_store
from tightrope.envs.constraints.files import portable
from tightrope.tuning.errors import InputError, TightropeError
from tightrope.tuning.record.folder import StudyFolder
from tightrope.tuning.record.manifest import Manifest, require_same, updated
from tightrope.tuning.record.record import Record
from tightrope.tuning.running.baselines import baseline_scores
from tightrope.tuning.storage.copy import StoredCopy
from tightrope.tuning.storage.lease import leased
from tightrope.tuning.storage.places import digest, place_of
from tightrope.tuning.storage.transfer import CopiedRecord, pull, push
from tightrope.tuning.study_file.plan import Plan


def copy_for(plan: Plan, folder: StudyFolder) -> StoredCopy | None:
    """The plan's place in storage, if it has one. Raises unless that is free or its own."""
    if not (place := place_of(plan.file, plan.base_dir)):
        return None
    if plan.phase == "train":
        place += f".train-{digest(json.dumps(plan.identity(), sort_keys=True))}"
    if Path(place).resolve() == folder.path:
        raise InputError(f"--out: {place} is where `storage` keeps the study's copy. Give another")
    copy = StoredCopy(open_store(place))
    try:
        stored = copy.manifest()
    except StoreError as error:
        raise TightropeError(f"storage: {error}") from None
    if stored:
        require_same(stored, plan.identity(), place, "this one another name")
        if not folder.stored():
            # To resume under other settings would pass one search off as two.
            search = {"search": plan.file.search.model_dump()}
            require_same(stored["study"], search, place, "this one another name")
    return copy


@contextmanager
def claimed(
    plan: Plan, folder: StudyFolder, copy: StoredCopy | None = None, home: Path | None = None
) -> Iterator[tuple[Record, Store]]:
    """Yields the record, with the plan in its manifest, and the store that workers write to.

    `home` is the user's project, if the plan was made from a copy of it.
    """
    with ExitStack() as stack:
        stack.enter_context(folder.held())
        if copy:
            stack.enter_context(leased(copy.store, f"{socket.gethostname()}:{folder.path}"))
            ahead = pull(copy, folder)
        folder.check_usable(plan.identity())
        stored = folder.stored()
        details = _details(plan, stored) | {"base_dir": folder.way_to(home or plan.base_dir)}
        folder.write_manifest(updated(stored, plan.identity() | details))
        record = CopiedRecord(folder.path, copy) if copy else Record(folder.path)
        record.create_tables()
        if copy:
            push(copy, record, ahead)
        yield record, copy.store if copy else open_store(str(folder.path))


def _details(plan: Plan, stored: Manifest | None) -> dict[str, Any]:
    return {
        "name": plan.file.name,
        "study": plan.file.model_dump(),
        "trials": plan.trials,
        "code": plan.code,
        "action_constraint": plan.env.constraint and portable(plan.env.constraint),
        "follows_seed": plan.env.follows_seed,
        "baselines": stored["baselines"]
        if stored and stored["format"] > 3
        else baseline_scores(plan),
    }
