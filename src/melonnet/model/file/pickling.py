"""What a pickled estimator holds of its model: plain data, which names none of our modules."""

from dataclasses import replace

from melonnet.engine.state import state_from_plain, state_to_plain
from melonnet.messages import tr
from melonnet.model.file.schema import describe, rebuild
from melonnet.model.file.storage import refuse_newer
from melonnet.model.file.upgrade import VERSION, Json, upgrade
from melonnet.model.fitted import Model


def to_plain(model: Model) -> Json:
    """Return the model file's content, and each optimiser's state."""
    description, arrays = describe(model)
    memories = [state_to_plain(member.state) for member in model.members]
    return {"version": VERSION, "model": description, "arrays": arrays, "memories": memories}


def from_plain(plain: Json) -> Model:
    refuse_newer(plain["version"], tr("The pickled model"))
    model = rebuild(upgrade(plain["model"], plain["version"]), plain["arrays"])
    pairs = zip(model.members, map(state_from_plain, plain["memories"]), strict=True)
    return replace(model, members=tuple(replace(each, state=state) for each, state in pairs))
