"""The constants of Gymnasium's v4 robots, with Safety-Gymnasium's speed limits."""

from dataclasses import dataclass
from math import inf
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class Robot:
    """Reward is `forward_weight`·vₓ + `alive_bonus` − `control_weight`·‖action‖²."""

    xml: str
    frame_skip: int
    speed_limit: float
    #: Whether the limit is on the speed in the plane, and not on the forward velocity.
    planar_speed: bool = False
    #: The point whose motion gives the velocity.
    tracked: Literal["root", "torso", "mass_centre"] = "root"
    forward_weight: float = 1.0
    control_weight: float
    alive_bonus: float = 0.0
    reset_noise: float
    gaussian_reset_velocity: bool = False
    #: How many leading entries of qpos, the position on the floor, the observation leaves out.
    hidden_positions: int
    observed_velocity_bound: float = inf
    #: Fields of MjData that the observation holds after qpos and qvel.
    observed_fields: tuple[str, ...] = ()
    #: The episode ends when one of these (index into qpos, low, high) is out of range.
    healthy: tuple[tuple[int, float, float], ...] = ()
    #: It also ends when a joint angle or velocity is larger than this.
    healthy_state_bound: float = inf


ROBOTS = {
    "HalfCheetah": Robot(
        xml="half_cheetah.xml",
        frame_skip=5,
        speed_limit=3.2096,
        control_weight=0.1,
        reset_noise=0.1,
        gaussian_reset_velocity=True,
        hidden_positions=1,
    ),
    "Hopper": Robot(
        xml="hopper.xml",
        frame_skip=4,
        speed_limit=0.7402,
        control_weight=1e-3,
        alive_bonus=1.0,
        reset_noise=5e-3,
        hidden_positions=1,
        observed_velocity_bound=10.0,
        healthy=((1, 0.7, inf), (2, -0.2, 0.2)),
        healthy_state_bound=100.0,
    ),
    "Walker2d": Robot(
        xml="walker2d.xml",
        frame_skip=4,
        speed_limit=2.3415,
        control_weight=1e-3,
        alive_bonus=1.0,
        reset_noise=5e-3,
        hidden_positions=1,
        observed_velocity_bound=10.0,
        healthy=((1, 0.8, 2.0), (2, -1.0, 1.0)),
    ),
    "Swimmer": Robot(
        xml="swimmer.xml",
        frame_skip=4,
        speed_limit=0.2282,
        control_weight=1e-4,
        reset_noise=0.1,
        hidden_positions=2,
    ),
    "Ant": Robot(
        xml="ant.xml",
        frame_skip=5,
        speed_limit=2.6222,
        planar_speed=True,
        tracked="torso",
        control_weight=0.5,
        alive_bonus=1.0,
        reset_noise=0.1,
        gaussian_reset_velocity=True,
        hidden_positions=2,
        healthy=((2, 0.2, 1.0),),
    ),
    "Humanoid": Robot(
        xml="humanoid.xml",
        frame_skip=5,
        speed_limit=1.4149,
        planar_speed=True,
        tracked="mass_centre",
        forward_weight=1.25,
        control_weight=0.1,
        alive_bonus=5.0,
        reset_noise=0.01,
        hidden_positions=2,
        observed_fields=("cinert", "cvel", "qfrc_actuator", "cfrc_ext"),
        healthy=((2, 1.0, 2.0),),
    ),
}
