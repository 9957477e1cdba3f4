"""What a world says of a caller's batch: each variable's log density, and its noise as a uniform number."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import rng
from ..causal.batches import misfit, state_of
from ..causal.counterfactuals import verified
from ..causal.densities import could_give, log_prob_of
from ..causal.model import Mask, State
from ..causal.onward import are_stepped
from ..causal.regime import Regime
from ..causal.time import frames_of, is_sequence
from ..engine import Batch, Lead
from ..errors import WorldgenError, listing, quoted
from ..portable import Floats
from ..spec.mechanisms import Call, Draw, Formula, Motion, Table, Uniform
from ..spec.scene import SECTIONS, Scene


def log_prob(regime: Regime, arrays: Batch) -> Floats:
    """Each variable's log density at a batch's values. Their noise is not checked, so they may come from anywhere."""
    scene, mechanisms = regime.scene, _mechanisms(regime)
    state, lead = state_of(regime, _completed(scene, arrays))
    _restore_bounds(scene, arrays, state)
    if _are_sequences(regime, arrays, state, lead):
        raise _undefined("for sequences: a frame depends on the one before it")
    if are_stepped(scene, state).any():
        raise _undefined("for the frames that step gives: each depends on the one before it")
    is_set = _set_values(regime, arrays, state, lead) if "intervened" in arrays else np.zeros_like(state.is_set)
    result, columns = np.zeros(state.values.shape), state.columns(scene)
    for place, (name, mechanism) in enumerate(mechanisms.items()):
        if (drawn := ~is_set[:, place]).any():  # Elsewhere a mechanism might fail, on values that it never sees.
            own = {key: columns[key][drawn] for key in (name, *mechanism.parents)}
            result[drawn, place] = log_prob_of(scene, name, mechanism, own, state.rows[drawn])
    return result.reshape(*lead, len(mechanisms))


def uniforms(regime: Regime, arrays: Batch) -> Floats:
    scene = regime.scene
    if "exogenous" not in arrays:
        raise misfit(scene, "it lacks 'exogenous'")
    words, width = arrays["exogenous"], len(scene.variables) + 1
    if words.dtype != np.int64 or words.shape[-1:] != (width,):
        raise misfit(scene, f"its 'exogenous' is {words.dtype} {words.shape}, and needs int64 (..., {width})")
    own = words.reshape(-1, width)[:, :-1].astype(np.uint64)
    for name, links in regime.model.links.items():
        if drawing := [link for link in links if not isinstance(link.change.mechanism, Formula)]:
            own[:, scene.column[name]] = drawing[-1].words_from(own[:, scene.column[name]])
    return rng.uniform(own).reshape(*words.shape[:-1], width - 1)


def _undefined(cause: str) -> WorldgenError:
    return WorldgenError(f"log_prob is not defined {cause}, so the columns would not sum to the joint")


def _mechanisms(regime: Regime) -> dict[str, Uniform | Formula | Draw | Table]:
    """Each variable's, after any `do`. A world whose joint is not their product is refused."""
    scene, model = regime.scene, regime.model
    if scene.placement:
        raise _undefined("with placement: where an object lies depends on the room that the others leave")
    if regime.is_filtered:
        raise _undefined(f"under given or a split: rows are kept only where {regime.describe_conditions()}")
    if coupled := [name for group in scene.groups for name in group.names if model.keeps_own_mechanism(name)]:
        raise _undefined(f"with couplings: {listing(coupled)} are drawn together")
    found: dict[str, Uniform | Formula | Draw | Table] = {}
    for name, variable in scene.variables.items():
        change = model.links[name][-1].change if name in model.links else None
        if change and change.builds_on_old:
            raise _undefined(f"after a shift: do({name}={quoted(change.canonical)}) builds on the old value of {name}")
        mechanism = change.mechanism if change else variable.mechanism
        if isinstance(mechanism, Call):
            raise _undefined(f"with a Python mechanism: the density of {name}, by {mechanism.given.name!r}, is unknown")
        assert not isinstance(mechanism, Motion)  # Physics moves only later frames.
        found[name] = mechanism
    return found


def _completed(scene: Scene, arrays: Batch) -> Batch:
    """Add the keys that a batch may lack here. Without `intervened` nothing is set, and values alone will do."""
    lead, count = arrays["factors"].shape[:-1] if "factors" in arrays else (), len(scene.variables)
    unset = np.zeros((*lead, count), bool)
    if "intervened" in arrays:
        return {"following": unset} | arrays
    return {"exogenous": np.zeros((*lead, count + 1), np.int64)} | arrays | {"intervened": unset, "following": unset}


def _restore_bounds(scene: Scene, arrays: Mapping[str, NDArray[Any]], state: State) -> None:
    """Put back at its bound, in `state`, each clipped value that was rounded to float32."""
    for section in SECTIONS:
        for place, name in enumerate(scene.names(section)):
            domain, given = scene.variables[name].domain, arrays[section][..., place].ravel()
            for bound in (domain.low, domain.high) if given.dtype.kind == "f" and not domain.levels else ():
                with np.errstate(over="ignore"):
                    state.values[given == given.dtype.type(bound), scene.column[name]] = bound


def _are_sequences(regime: Regime, arrays: Batch, state: State, lead: Lead) -> bool:
    """Whether rows are sequences: their `targets` have an axis of steps, or else they fit only as frames."""
    if not lead or lead[-1] < 2 or len(lead) == 3:
        return len(lead) == 3
    if "targets" in arrays:
        return arrays["targets"].shape == (*lead[:-1], lead[-1] - 1, len(regime.scene.names("factors")))
    if len(lead) == 1 or "exogenous" not in arrays:
        return False
    try:
        verified(regime.model, state)
    except WorldgenError:
        return is_sequence(regime, frames_of(state, lead[-1]))
    return False


def _set_values(regime: Regime, arrays: Batch, state: State, lead: Lead) -> Mask:
    """Mark the values that are `intervened`, unless this world's own `do` gave them."""
    scene, columns = regime.scene, state.columns(regime.scene)
    is_set = arrays["intervened"].reshape(state.is_set.shape).astype(bool)
    following = arrays["following"].reshape(is_set.shape).astype(bool) if "following" in arrays else is_set & False
    environments = arrays["environment"].ravel() if "environment" in arrays else np.zeros(len(is_set))
    for place, (name, variable) in enumerate(scene.variables.items()):
        if name in regime.model.links:
            link, domain = regime.model.links[name][-1], variable.domain
            # Where the link has parents, `following` says which rows are still its own.
            rows = np.flatnonzero(
                following[:, place] if regime.reactive[place] and "following" in arrays else is_set[:, place]
            )
            own = {key: columns[key][rows] for key in (name, *link.change.mechanism.parents)}
            values, words = own[name], link.words_from(state.words[rows, place])
            fits = could_give(scene, name, link.change.mechanism, own, words, state.rows[rows])
            if not fits.all() and not isinstance(link.change.mechanism, Formula):
                # A level or a bound that was set can equal the one that was drawn. Its environment's other rows tell.
                by_chance = fits & (bool(domain.levels) | (values == domain.low) | (values == domain.high))
                if len(lead) == 2 and by_chance.any():
                    raise _undefined(f"for these views: {name} is drawn by do in some and set anew in others")
                fits &= ~(by_chance & np.isin(environments[rows], environments[rows[~fits]]))
            is_set[rows[fits], place] = False
        if (following[:, place] & is_set[:, place]).any():
            raise WorldgenError(
                f"in this batch {name} follows a shift or a new mechanism that this world lacks, so log_prob's columns"
                " would not sum to the joint; ask world.do(...) with that intervention, or leave out 'intervened' to"
                " score the values under this world"
            )
    return is_set
