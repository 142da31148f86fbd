package dev.weir.cli;

import dev.weir.run.RunSession;
import dev.weir.run.TargetCommand;
import dev.weir.run.rank.DeviceSlices;
import dev.weir.run.rank.DeviceSlices.Policy;
import dev.weir.run.rank.RankEnvironment;
import java.io.FileDescriptor;
import java.io.IOException;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options of {@code weir run} that start several ranks. */
final class WorkerFlags {
  @Option(
      names = {"-n", "--workers"},
      paramLabel = "WORKERS",
      description = "Start so many ranks, each with an even slice of the devices.")
  @Nullable Integer count;

  @Option(
      names = "--share-devices",
      description = "With -n and too few devices, let ranks share them.")
  boolean share;

  @Option(
      names = "--no-slice",
      description =
          "With -n, let every rank see every device, as a program that chooses by LOCAL_RANK needs.")
  boolean whole;

  /** Null without {@code -n}. */
  RunSession.@Nullable Workers plan(TargetCommand program, Console console) throws IOException {
    if (count == null) {
      if (share || whole) {
        throw new IOException((share ? "--share-devices" : "--no-slice") + " needs -n");
      }
      return null;
    }
    if (count < 1 || count > RankEnvironment.MAX_RANKS) {
      throw new IOException(
          "-n must be from 1 to " + RankEnvironment.MAX_RANKS + ", and is " + count);
    }
    Policy policy = whole ? Policy.ALL : share ? Policy.SHARE : Policy.SLICE;
    var seats =
        new RankEnvironment(
            count, DeviceSlices.plan(program.environment(), Path.of("/"), count, policy));
    // A stream of their own, so that a reader who stalls it does not hold up Weir's own exit.
    return new RunSession.Workers(seats, Console.open(FileDescriptor.out), console.err());
  }
}
