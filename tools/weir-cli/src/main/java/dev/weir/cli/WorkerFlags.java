package dev.weir.cli;

import dev.weir.base.rank.DeviceSlices;
import dev.weir.base.rank.DeviceSlices.SlicePolicy;
import dev.weir.intercept.HookSet;
import dev.weir.run.WorkerOptions;
import dev.weir.run.rank.RankEnvironment;
import dev.weir.runtime.Device;
import java.io.FileDescriptor;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options of {@code weir run} that start several ranks. */
final class WorkerFlags {
  @Option(
      names = {"-n", "--workers"},
      paramLabel = "WORKERS",
      description = "Start this many ranks, each with an even slice of the devices.")
  @Nullable Integer count;

  @Option(
      names = "--share-devices",
      description = "With -n and too few devices, let ranks share them.")
  boolean share;

  @Option(
      names = "--no-slice",
      description =
          "With -n, let every rank see every device, as a program that chooses by LOCAL_RANK needs. The default on virtual GPUs.")
  boolean noSlice;

  /**
   * Null without {@code -n}.
   *
   * @param virtualGpus whether the devices are virtual. No rank then needs protection from another,
   *     so each sees them all, as a script that was written for torchrun expects
   */
  @Nullable WorkerOptions options(HookSet hooks, boolean virtualGpus, Console console)
      throws IOException {
    if (count == null) {
      if (share || noSlice) {
        throw new IOException((share ? "--share-devices" : "--no-slice") + " needs -n");
      }
      return null;
    }
    if (count < 1 || count > RankEnvironment.MAX_RANKS) {
      throw new IOException(
          "-n must be from 1 to " + RankEnvironment.MAX_RANKS + ", and is " + count);
    }
    SlicePolicy usual = virtualGpus ? SlicePolicy.ALL : SlicePolicy.SLICE;
    SlicePolicy policy = noSlice ? SlicePolicy.ALL : share ? SlicePolicy.SHARE : usual;
    var environment = new HashMap<>(System.getenv());
    environment.putAll(hooks.variables());
    DeviceSlices devices =
        DeviceSlices.plan(environment, Path.of("/"), count, policy, WorkerFlags::countDevices);
    // The ranks get a stream of their own, so that a reader who stalls it cannot block Weir's exit.
    return new WorkerOptions(
        new RankEnvironment(count, devices), Console.open(FileDescriptor.out), console.err());
  }

  private static int countDevices(String driver) {
    return Device.drivers().stream()
        .filter(each -> each.name().equals(driver))
        .mapToInt(each -> each.devices().size())
        .sum();
  }
}
