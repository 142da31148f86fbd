package dev.weir.report;

import dev.weir.run.CheckedTrace;
import dev.weir.run.RunInfo;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * A trace or a run that a report is about.
 *
 * @param name what the user called it
 * @param info null unless it is a run
 */
public record Subject(
    String name, Report report, @Nullable RunInfo info, Function<CheckedTrace, Sources> sources) {}
