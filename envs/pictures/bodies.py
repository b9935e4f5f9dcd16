"""Any MuJoCo scene, seen from afar. Each geom is drawn as the outline of points on its surface."""

from itertools import product

import mujoco
import numpy as np
from numpy.typing import NDArray
from scipy.spatial import ConvexHull

from tightrope.envs.pictures.canvas import Canvas, Colour

type Points = NDArray[np.float64]
Kind = mujoco.mjtGeom
_TURN = np.linspace(0, 2 * np.pi, 32, endpoint=False)
RING = np.column_stack([np.cos(_TURN), np.sin(_TURN), np.zeros_like(_TURN)])
UP = np.array([0.0, 0.0, 1.0])
LEVEL = 1 - UP
BALL = np.concatenate([np.cos(a) * RING + np.sin(a) * UP for a in np.linspace(-1.5, 1.5, 15)])
CUBE = np.array(list(product((-1.0, 1.0), repeat=3)))


def draw_bodies(
    canvas: Canvas,
    model: mujoco.MjModel,
    data: mujoco.MjData,
    *,
    elevation: float | None = None,
    height: float | None = None,
    roaming: float = 0.0,
) -> None:
    """From `elevation` degrees above the floor, with `height` metres in view.

    By default, a model that stays level is seen from above, and any other from the side. The view
    follows the first body, once that is more than `roaming` metres from the origin.
    """
    if elevation is None:
        hinges = model.jnt_type == mujoco.mjtJoint.mjJNT_HINGE.value
        slides = model.jnt_type == mujoco.mjtJoint.mjJNT_SLIDE.value
        level = (hinges | slides) & (np.abs(model.jnt_axis[:, 2]) == hinges)
        elevation = 90 if level.all() else 20
    height = height or 3.5 * _radius(model)
    sin, cos = np.sin(np.radians(elevation)), np.cos(np.radians(elevation))
    screen, towards = np.array([[1, 0], [0, sin], [0, cos]]), np.array([0, -cos, sin])

    place = data.xpos[1] * LEVEL
    centre = place - place.clip(-roaming, roaming)
    canvas.look_at(centre @ screen + (0, 0.25 * height * (elevation < 45)), height)
    _draw_floor(canvas, centre, height, screen)

    rgba = np.where(model.geom_matid[:, None] < 0, model.geom_rgba, _materials(model))
    shown = np.flatnonzero((model.geom_type > Kind.mjGEOM_HFIELD.value) & (rgba[:, 3] > 0))
    # What can be seen through marks an area, so it is laid flat, under all else.
    areas, solids = shown[rgba[shown, 3] < 1], shown[rgba[shown, 3] == 1]
    for geom in areas:
        _draw_geom(canvas, [_surface(model, data, geom)[0] * LEVEL], rgba[geom], screen)
    canvas.trail(place @ screen)
    for geom in sorted(solids, key=lambda geom: data.geom_xpos[geom] @ towards):
        _draw_geom(canvas, _surface(model, data, geom), rgba[geom], screen)


def _radius(model: mujoco.MjModel) -> float:
    """Of the scene at rest, without its floor."""
    mujoco.mj_kinematics(model, rest := mujoco.MjData(model))
    bounded = model.geom_rbound > 0
    offsets = rest.geom_xpos[bounded] - rest.geom_xpos[bounded].mean(axis=0)
    return (np.linalg.norm(offsets, axis=1) + model.geom_rbound[bounded]).max()


def _materials(model: mujoco.MjModel) -> Points:
    """A geom's own colour comes before its material's, unless it is MuJoCo's default grey."""
    plain = (model.geom_rgba == (0.5, 0.5, 0.5, 1)).all(axis=1, keepdims=True)
    of_materials = model.mat_rgba[model.geom_matid] if model.nmat else model.geom_rgba
    return np.where(plain, of_materials, model.geom_rgba)


def _draw_floor(canvas: Canvas, centre: Points, height: float, screen: Points) -> None:
    side = 2.0 ** np.round(np.log2(height / 8))
    column, row = (centre[:2] // side).astype(int)
    for x, y in product(range(column - 10, column + 11), range(row - 7, row + 8)):
        if (x + y) % 2:
            near, far = np.array([(x, y, 0), (x + 1, y + 1, 0)]) * side @ screen
            canvas.box(near, far, "#e9e9e4")


def _surface(model: mujoco.MjModel, data: mujoco.MjData, geom: int) -> list[Points]:
    """Points that span the geom, and then those of its upper face if it has one."""
    kind, size, axes = Kind(model.geom_type[geom]), model.geom_size[geom], data.geom_xmat[geom]
    axes = axes.reshape(3, 3)
    if kind == Kind.mjGEOM_BOX:
        upright = np.abs(axes[2]).argmax()
        parts = [CUBE * size, CUBE[CUBE[:, upright] * axes[2, upright] > 0] * size]
    elif kind in (Kind.mjGEOM_CYLINDER, Kind.mjGEOM_CAPSULE):
        flat, half = kind == Kind.mjGEOM_CYLINDER, np.copysign(size[1], axes[2, 2]) * UP
        end = size[0] * (RING if flat else BALL)
        parts = [np.concatenate([end - half, end + half]), *[end + half] * flat]
    elif kind in (Kind.mjGEOM_SPHERE, Kind.mjGEOM_ELLIPSOID):
        parts = [BALL * (size[0] if kind == Kind.mjGEOM_SPHERE else size)]
    else:
        mesh = model.mesh(model.geom_dataid[geom])
        vertices = model.mesh_vert[mesh.vertadr[0] :][: mesh.vertnum[0]]
        parts = [vertices[:: 1 + len(vertices) // len(BALL)]]
    return [part @ axes.T + data.geom_xpos[geom] for part in parts]


def _draw_geom(canvas: Canvas, parts: list[Points], rgba: Points, screen: Points) -> None:
    def shade(light: float, opacity: float = rgba[3]) -> Colour:
        return tuple(int(255 * own) for own in (*rgba[:3] * light, opacity))

    for part, light in zip(parts, (0.75, 0.95)[-len(parts) :], strict=True):
        # The joggle lets a face that is seen edge on have an outline too.
        points = part @ screen
        canvas.polygon(
            points[ConvexHull(points, qhull_options="QJ").vertices], shade(light), shade(0.5, 1)
        )
