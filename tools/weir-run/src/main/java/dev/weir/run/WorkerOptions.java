package dev.weir.run;

import dev.weir.run.rank.RankEnvironment;
import java.io.PrintStream;

/** The ranks that Weir itself starts, and the streams to which their output is forwarded. */
public record WorkerOptions(RankEnvironment environment, PrintStream out, PrintStream err) {}
