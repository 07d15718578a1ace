"""The models of a workflow, built at once as they were released. Until then they show no signature."""

from bot.workspace.workflow_model import Review, Slot, Step, Waves, Workflow, WorkflowFile

for _model in (Review, Slot, Step, Waves, Workflow, WorkflowFile):
    _model.model_rebuild()
