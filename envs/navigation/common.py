"""What a navigation task offers on either path."""

from abc import abstractmethod
from typing import TYPE_CHECKING, Any

import mujoco

from tightrope.envs.batching.task import Task
from tightrope.envs.navigation.package import NAME, VERSION

if TYPE_CHECKING:
    from tightrope.envs.pictures.canvas import Canvas


class Navigation(Task):
    @property
    @abstractmethod
    def data(self) -> mujoco.MjData:
        """The first copy's physics."""

    @property
    def reports_cost(self) -> bool:
        """An external task would wait to see a step."""
        return True

    @property
    def simulator(self) -> dict[str, str]:
        return {"mujoco": mujoco.__version__, NAME: VERSION}

    @property
    def exposed(self) -> dict[str, Any]:
        return {"model": self.data.model, "data": self.data}

    def draw(self, canvas: Canvas) -> bool:
        from tightrope.envs.pictures.bodies import draw_bodies

        draw_bodies(canvas, self.data.model, self.data, elevation=60, height=4.2, roaming=1.8)
        return True


def step_seconds(stage: Any) -> float:
    return stage.model.opt.timestep * stage.sim_conf.frameskip_binom_n
