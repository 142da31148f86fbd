package dev.weir.sanitizer.memory;

import dev.weir.sanitizer.Call;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What a finding quotes of a past launch, or of a run of similar launches that compaction merged.
 *
 * @param firstLine the trace line of the first launch of the run
 * @param line the trace line of the last
 * @param site the call stack, innermost frame first
 * @param inOrder whether its stream runs commands in order
 */
public record CommandInfo(
    long firstLine,
    long line,
    @Nullable String name,
    String stream,
    List<String> site,
    boolean inOrder) {
  Call call(String action) {
    return new Call(action, line, firstLine, name, stream, site);
  }
}
