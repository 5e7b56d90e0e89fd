"""Estimate the memory of Gibbs fits, and batch them to fit in it."""

from authorlab.utils.errors import UserError
from authorlab.utils.memory import get_available_memory
from topicmodels.gibbs.blocked.layout import estimate_table_sizes
from topicmodels.gibbs.problem import Problem


def estimate_memory(problem: Problem, device: str, retained_entry_count: int) -> dict[str, int]:
    """Return the bytes needed by device, where one chain's samples have at most `retained_entry_count` entries."""
    priors = problem.priors
    chain_count = len(problem.keys)
    token_count = len(problem.texts.words)
    table_bytes = 4 * (len(priors.beta) * priors.width + problem.author_count * priors.author_width)
    document_bytes = 4 * len(problem.texts.salts) * priors.doc_width
    host_bytes = 2 * token_count + 8 * retained_entry_count
    if device == "cpu" and problem.block_count > 1:
        shared_bytes, chain_bytes = estimate_table_sizes(problem)
        return {"cpu": chain_count * (chain_bytes + host_bytes) + shared_bytes}
    if device == "cpu":
        return {"cpu": chain_count * (table_bytes + host_bytes) + 3 * document_bytes}
    device_bytes = chain_count * (table_bytes + document_bytes + 16 * token_count) + 48 * token_count
    return {"cpu": chain_count * host_bytes, device: device_bytes}


def batch_by_memory(requirements: list[dict[str, int]], size_parameters: str) -> list[list[int]]:
    """Group consecutive problems that fit in memory together, and return their indices.

    Args:
        requirements: The result of `estimate_memory` for each problem.
        size_parameters: The parameters that set the number of topics, for the error if one problem does not fit.
    """
    batches: list[list[int]] = [[]]
    available = {device: get_available_memory(device) for device in requirements[0]}
    for index, requirement in enumerate(requirements):
        for device, size in requirement.items():
            if size > available[device]:
                raise UserError(
                    f"the model needs {size / 1e9:.1f} GB of {device} memory and {available[device] / 1e9:.1f} GB is "
                    f"available; lower {size_parameters}, model.chains or model.samples, or raise encoder.min_count"
                )
        extended = [*batches[-1], index]
        if any(sum(requirements[member][device] for member in extended) > available[device] for device in available):
            batches.append([])
        batches[-1].append(index)
    return batches
