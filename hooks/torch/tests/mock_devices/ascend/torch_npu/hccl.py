"""HCCL's batched and uneven calls. From release 26.0 they are operators that declare no write."""

import torch
from torch._C._distributed_c10d import Work, _create_work_from_future

from torch_npu import Event, Stream, current_stream, release

_STREAM = Stream(0x7E00)


def _on_its_own_stream(*_):
    _STREAM.wait_stream(current_stream())
    Event().record(_STREAM)
    future = torch.futures.Future()
    future.set_result([])
    return _create_work_from_future(future)


def _operator(name, parameters):
    """The real ones take the group itself, whose class cannot be declared from Python."""
    result = "__torch__.torch.classes.c10d.Work"
    _library.define(f"{name}({parameters}, int process_group_hccl) -> {result}")
    _library.impl(name, lambda *_: _on_its_own_stream().boxed(), "CPU")
    operator = getattr(torch.ops.npu_custom_dist, name)
    return lambda *arguments: Work.unbox(operator(*arguments, 0))


batch = scatter = gather = _on_its_own_stream
if release.HCCL_CALLS_ARE_OPERATORS:
    _library = torch.library.Library("npu_custom_dist", "FRAGMENT")
    _PAIR = "Tensor output_tensor, Tensor input_tensor"
    batch = _operator(
        "wrap_batch_isend_irecv_inner", "Tensor[] tensors, str[] op_type, int[] remote_rank_list"
    )
    scatter = _operator(
        "wrap_reduce_scatter_base_uneven_inner", f"{_PAIR}, int[] input_split_sizes"
    )
    gather = _operator("wrap_allgather_base_uneven_inner", f"{_PAIR}, int[] output_split_sizes")
