"""Importing this tells transformers about QARI and gives it back its question-answering task."""

from transformers import AutoConfig, AutoModel, AutoModelForQuestionAnswering, pipelines

from .hub.configuration_qari import QariConfig
from .hub.modeling_qari import QariForQuestionAnswering, QariModel
from .hub.pipeline_qari import QariPipeline

AutoConfig.register(QariConfig.model_type, QariConfig, exist_ok=True)
AutoModel.register(QariConfig, QariModel, exist_ok=True)
AutoModelForQuestionAnswering.register(QariConfig, QariForQuestionAnswering, exist_ok=True)
pipelines.PIPELINE_REGISTRY.register_pipeline(
    "question-answering",
    pipeline_class=QariPipeline,
    pt_model=AutoModelForQuestionAnswering,  # type: ignore[arg-type]
    type="text",
)
# An internal name, in some versions only, that is consulted before the registry.
getattr(pipelines, "REMOVED_TASKS", {}).pop("question-answering", None)
