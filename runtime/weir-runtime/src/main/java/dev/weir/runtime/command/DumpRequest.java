package dev.weir.runtime.command;

import dev.weir.dump.writer.TensorHeader;
import dev.weir.runtime.memory.BufferAccess;
import dev.weir.runtime.memory.BufferRange;
import java.util.List;

/**
 * A request to dump a tensor in a stream's order.
 *
 * @param parts the tensor's buffer, or for a table, its keys and then its rows
 */
public record DumpRequest(TensorHeader header, List<BufferRange> parts) {
  public List<BufferAccess> accesses() {
    return parts.stream().map(BufferRange::partialRead).toList();
  }
}
