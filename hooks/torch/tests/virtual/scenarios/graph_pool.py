"""Two graphs share a memory pool, and so a temporary, but are replayed at the same time."""

import torch


def capture(source, result, pool):
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, pool=pool):
        temporary = source.square()
        torch.neg(temporary, out=result)
    return graph, temporary.untyped_storage().data_ptr()


def main():
    sources = [torch.full((256,), value, device="cuda") for value in (2.0, 3.0)]
    results = [torch.empty_like(source) for source in sources]
    pool = torch.cuda.graph_pool_handle()
    first, first_block = capture(sources[0], results[0], pool)
    second, second_block = capture(sources[1], results[1], pool)
    assert first_block == second_block

    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    first.replay()  # races
    with torch.cuda.stream(side):
        second.replay()  # races
    torch.cuda.synchronize()
    return [result[0].item() for result in results]
