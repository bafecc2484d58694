"""What scikit-learn asks of an estimator. It is imported only when it does the asking."""

from typing import Any

from ..fitting import Task
from ..kernels import Kernel

UNCHANGED: Any = "$UNCHANGED$"  # scikit-learn's own marker


def tags(task: Task, kernel: Any, fills_gaps: bool) -> Any:
    from sklearn.utils import ClassifierTags, InputTags, RegressorTags, Tags, TargetTags

    is_matrix = isinstance(kernel, Kernel) and kernel.traits.is_matrix
    return Tags(
        estimator_type=task.estimator_type,
        target_tags=TargetTags(required=task.needs_y),
        input_tags=InputTags(
            sparse=True, pairwise=is_matrix, allow_nan=fills_gaps and not is_matrix
        ),
        classifier_tags=ClassifierTags() if task.has_classes else None,
        regressor_tags=RegressorTags() if task.is_regression else None,
    )


def routing(owner: str, to_fit: Any, to_score: Any) -> Any:
    from sklearn.utils.metadata_routing import MetadataRequest

    request = MetadataRequest(owner=owner)
    request.fit.add_request(param="sample_weight", alias=to_fit)
    request.score.add_request(param="sample_weight", alias=to_score)
    return request


def checked_request(request: Any, present: Any) -> Any:
    from sklearn import get_config

    if not get_config()["enable_metadata_routing"]:
        raise RuntimeError(
            "This has no effect unless metadata routing is on. Call "
            "sklearn.set_config(enable_metadata_routing=True) first."
        )
    if request == UNCHANGED:
        return present
    routing("a machine", request, request)  # scikit-learn refuses what is no name
    return request
