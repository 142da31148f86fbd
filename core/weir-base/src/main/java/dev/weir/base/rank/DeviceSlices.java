package dev.weir.base.rank;

import dev.weir.base.process.DefaultDevice;
import dev.weir.base.text.Units;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.ToIntFunction;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** Divides the visible devices among ranks, through each vendor's own environment variable. */
public final class DeviceSlices {
  /** How ranks get their devices. */
  public enum SlicePolicy {
    /** Each rank gets devices of its own, and too few are an error. */
    SLICE,
    /** With too few, neighbouring ranks get the same one. */
    SHARE,
    /** Every rank sees them all. */
    ALL
  }

  private static final String CUDA = "CUDA_VISIBLE_DEVICES";
  private static final String HIP = "HIP_VISIBLE_DEVICES";
  private static final String ASCEND = "ASCEND_RT_VISIBLE_DEVICES";
  private static final String OPENCL = "WEIR_OPENCL_DEVICES";
  private static final Map<String, String> BY_DRIVER =
      Map.of("cuda", CUDA, "ascend", ASCEND, "opencl", OPENCL);
  private static final List<String> TPU_VARIABLES =
      List.of(
          "TPU_ACCELERATOR_TYPE",
          "TPU_WORKER_ID",
          "TPU_NAME",
          "TPU_VISIBLE_CHIPS",
          "TPU_VISIBLE_DEVICES",
          "TPU_CHIPS_PER_HOST_BOUNDS");
  private static final String REMEDY = "; use fewer workers, or --share-devices";

  private final List<String> notes = new ArrayList<>();

  private final Map<String, String> environment;
  private final Path root;

  /** The words of CUDA, HIP, Ascend and PyTorch for a device number that is too large. */
  private static final Pattern NO_SUCH_DEVICE =
      Pattern.compile("(?i)invalid device (ordinal|id)|device_id \\S+ is out of range");

  private final int ranks;
  private final SlicePolicy policy;
  private final ToIntFunction<String> driverDevices;
  private final Map<String, List<String>> devicesByVariable = new HashMap<>();

  private DeviceSlices(
      Map<String, String> environment,
      Path root,
      int ranks,
      SlicePolicy policy,
      ToIntFunction<String> driverDevices) {
    this.driverDevices = driverDevices;
    this.environment = environment;
    this.root = root;
    this.ranks = ranks;
    this.policy = policy;
  }

  /**
   * Divides the devices among this many ranks. The driver in use is the one that {@code
   * WEIR_DEVICE} names.
   *
   * @param root where {@code dev} and {@code sys} are
   * @param driverDevices counts the devices of the driver with a given name; it is called only for
   *     the driver in use
   * @throws IOException if there are too few devices, or a list of them is malformed
   */
  public static DeviceSlices plan(
      Map<String, String> environment,
      Path root,
      int ranks,
      SlicePolicy policy,
      ToIntFunction<String> driverDevices)
      throws IOException {
    var slices = new DeviceSlices(environment, root, ranks, policy, driverDevices);
    if (policy != SlicePolicy.ALL) {
      slices.refuseTpus();
      for (String variable : List.of(CUDA, HIP, ASCEND, OPENCL)) {
        slices.plan(variable);
      }
    }
    return slices;
  }

  /** What the user should know about the division, such as that some devices stay unused. */
  public List<String> notes() {
    return List.copyOf(notes);
  }

  /** A remedy, if a rank whose output ends in these lines asked for a device outside its slice. */
  public Optional<String> remedyFor(List<String> lastLines) {
    boolean hidesDevices = ranks > 1 && !devicesByVariable.isEmpty();
    return hidesDevices && lastLines.stream().anyMatch(NO_SUCH_DEVICE.asPredicate())
        ? Optional.of(
            "each rank sees only its own slice of the devices, numbered from 0; if the program chooses a device by its rank, as in cuda:$LOCAL_RANK, add --no-slice")
        : Optional.empty();
  }

  /** The variables that give a rank its slice. */
  public Map<String, String> of(int rank) {
    var variables = new HashMap<String, String>();
    devicesByVariable.forEach(
        (variable, all) -> {
          int perRank = all.size() / ranks;
          int from = perRank == 0 ? (int) ((long) rank * all.size() / ranks) : rank * perRank;
          variables.put(variable, String.join(",", all.subList(from, from + Math.max(perRank, 1))));
        });
    return variables;
  }

  private void plan(String variable) throws IOException {
    String[] device = environment.getOrDefault(DefaultDevice.VARIABLE, "").split(":", -1);
    boolean chosen = variable.equals(BY_DRIVER.get(device[0]));
    String inherited = environment.get(variable);
    List<String> all =
        inherited != null
            ? parse(variable, inherited)
            : IntStream.range(
                    0, chosen ? driverDevices.applyAsInt(device[0]) : countDeviceFiles(variable))
                .mapToObj(Integer::toString)
                .toList();
    if (all.isEmpty() && !chosen) {
      return;
    }
    String what =
        inherited != null
            ? variable + "=" + inherited
            : chosen ? "--device " + device[0] : "this machine, for " + variable + ",";
    String summary =
        "%s has %s for %s workers".formatted(what, Units.count(all.size(), "device"), ranks);
    if (all.isEmpty()
        || (all.size() < ranks && policy == SlicePolicy.SLICE && (chosen || inherited != null))) {
      throw new IOException(summary + (all.isEmpty() ? "" : REMEDY));
    }
    if (all.size() < ranks && policy == SlicePolicy.SLICE) {
      notes.add(summary + ", so each sees them all");
      return;
    }
    int perRank = Math.max(1, all.size() / ranks);
    if (chosen
        && device.length > 1
        && device[1].matches("[0-9]{1,9}")
        && Integer.parseInt(device[1]) >= perRank) {
      throw new IOException(
          summary + ", so none has a device " + device[1] + "; each counts its own from 0");
    }
    if (all.size() > perRank * ranks) {
      notes.add(summary + ", which leaves " + (all.size() - perRank * ranks) + " unused");
    }
    devicesByVariable.put(variable, all);
  }

  /** The drivers end a list at an entry such as -1, which is also how all devices are hidden. */
  private static List<String> parse(String variable, String value) throws IOException {
    var ids = new ArrayList<String>();
    for (String entry : value.split(",", -1)) {
      String id = variable.equals(ASCEND) ? entry : entry.strip();
      if (id.matches("|-[0-9]+|NoDevFiles|(?i:none|void)")) {
        break;
      }
      boolean numbers = variable.equals(ASCEND) || variable.equals(OPENCL);
      if (!id.matches(numbers ? "[0-9]{1,9}" : "[0-9]{1,9}|(GPU|MIG)-[\\w/-]+")
          || ids.contains(id)) {
        throw new IOException(
            "%s=%s: `%s` %s"
                .formatted(
                    variable, value, id, ids.contains(id) ? "is there twice" : "names no device"));
      }
      if (variable.equals(ASCEND)
          && !ids.isEmpty()
          && Integer.parseInt(id) < Integer.parseInt(ids.getLast())) {
        throw new IOException(
            variable + "=" + value + ": Ascend needs its devices in ascending order");
      }
      ids.add(id);
    }
    return ids;
  }

  /**
   * Uses the kernel drivers' files, so that a run loads no vendor's library that it does not need.
   */
  private int countDeviceFiles(String variable) {
    return switch (variable) {
      case CUDA -> files("dev", "nvidia[0-9]+").size();
      case ASCEND -> files("dev", "davinci[0-9]+").size();
      // HIP takes CUDA's variable too, and counts within ROCR's.
      case HIP -> environment.containsKey(CUDA) ? 0 : countHip();
      default -> 0;
    };
  }

  private int countHip() {
    String outer = environment.get("ROCR_VISIBLE_DEVICES");
    if (outer != null) {
      return outer.isBlank() ? 0 : outer.split(",", -1).length;
    }
    int count = 0;
    for (Path node : files("sys/class/kfd/kfd/topology/nodes", "[0-9]+")) {
      try {
        count += Files.readString(node.resolve("gpu_id")).strip().equals("0") ? 0 : 1;
      } catch (IOException _) {
        // A container may not read the node of a GPU that is not its own.
      }
    }
    return count;
  }

  private void refuseTpus() throws IOException {
    boolean tpu =
        !files("dev", "accel[0-9]+").isEmpty()
            || TPU_VARIABLES.stream().anyMatch(environment::containsKey);
    if (tpu && ranks > 1 && policy == SlicePolicy.SLICE) {
      throw new IOException(
          "this is a TPU host, whose chips Weir cannot slice; use one worker, or --share-devices");
    }
  }

  private List<Path> files(String folder, String pattern) {
    File[] found = root.resolve(folder).toFile().listFiles((_, name) -> name.matches(pattern));
    return found == null ? List.of() : Arrays.stream(found).map(File::toPath).toList();
  }
}
