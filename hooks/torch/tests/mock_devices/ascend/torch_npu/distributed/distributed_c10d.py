"""The Python functions through which a program calls HCCL's batched and uneven collectives."""

from torch_npu import ProcessGroupHCCL

_group = ProcessGroupHCCL()


def batch_isend_irecv(sent, received):
    return _group.batch_isend_irecv(["isend", "irecv"], [sent, received], [1, 1])


def reduce_scatter_tensor_uneven(output, input):
    return _group.reduce_scatter_tensor_uneven(output, input)


def all_gather_into_tensor_uneven(output, input):
    return _group.all_gather_into_tensor_uneven(output=output, input=input)
