package dev.weir.run.rank;

import dev.weir.runtime.Device;
import dev.weir.runtime.DriverStatus;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** Deals the devices that this process can see out to ranks, by each vendor's own variable. */
public final class DeviceSlices {
  /** What to do about devices. */
  public enum Policy {
    /** Too few are an error. */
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
  private static final List<String> TPU_SIGNS =
      List.of(
          "TPU_ACCELERATOR_TYPE",
          "TPU_WORKER_ID",
          "TPU_NAME",
          "TPU_VISIBLE_CHIPS",
          "TPU_VISIBLE_DEVICES",
          "TPU_CHIPS_PER_HOST_BOUNDS");
  private static final String REMEDY = "; use fewer workers, or --share-devices";

  /** What the user should know of it. */
  public final List<String> notes = new ArrayList<>();

  private final Map<String, String> environment;
  private final Path root;
  private final int ranks;
  private final Policy policy;
  private final Map<String, List<String>> lists = new HashMap<>();

  private DeviceSlices(Map<String, String> environment, Path root, int ranks, Policy policy) {
    this.environment = environment;
    this.root = root;
    this.ranks = ranks;
    this.policy = policy;
  }

  /**
   * Plans for so many ranks. The driver in use is the one that {@code WEIR_DEVICE} names.
   *
   * @param root where {@code dev} and {@code sys} are
   * @throws IOException if there are too few devices, or a list of them is broken
   */
  public static DeviceSlices plan(
      Map<String, String> environment, Path root, int ranks, Policy policy) throws IOException {
    var slices = new DeviceSlices(environment, root, ranks, policy);
    if (policy != Policy.ALL) {
      slices.refuseTpus();
      for (String variable : List.of(CUDA, HIP, ASCEND, OPENCL)) {
        slices.plan(variable);
      }
    }
    return slices;
  }

  /** The variables that give a rank its slice. */
  public Map<String, String> of(int rank) {
    var variables = new HashMap<String, String>();
    lists.forEach(
        (variable, all) -> {
          int each = all.size() / ranks;
          int from = each == 0 ? (int) ((long) rank * all.size() / ranks) : rank * each;
          variables.put(variable, String.join(",", all.subList(from, from + Math.max(each, 1))));
        });
    return variables;
  }

  private void plan(String variable) throws IOException {
    String[] device = environment.getOrDefault("WEIR_DEVICE", "").split(":", -1);
    boolean chosen = variable.equals(BY_DRIVER.get(device[0]));
    String inherited = environment.get(variable);
    List<String> all =
        inherited != null
            ? parse(variable, inherited)
            : IntStream.range(0, chosen ? countOf(device[0]) : count(variable))
                .mapToObj(Integer::toString)
                .toList();
    if (all.isEmpty() && !chosen) {
      return;
    }
    String what =
        inherited != null
            ? variable + "=" + inherited
            : chosen ? "--device " + device[0] : "this machine, for " + variable + ",";
    String few =
        "%s has %s device%s for %s workers"
            .formatted(what, all.size(), all.size() == 1 ? "" : "s", ranks);
    if (all.isEmpty()
        || (all.size() < ranks && policy == Policy.SLICE && (chosen || inherited != null))) {
      throw new IOException(few + (all.isEmpty() ? "" : REMEDY));
    }
    if (all.size() < ranks && policy == Policy.SLICE) {
      notes.add(few + ", so each sees them all");
      return;
    }
    int each = Math.max(1, all.size() / ranks);
    if (chosen
        && device.length > 1
        && device[1].matches("[0-9]{1,9}")
        && Integer.parseInt(device[1]) >= each) {
      throw new IOException(
          few + ", so none has a device " + device[1] + "; each counts its own from 0");
    }
    if (all.size() > each * ranks) {
      notes.add(few + ", which leaves " + (all.size() - each * ranks) + " unused");
    }
    lists.put(variable, all);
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

  private static int countOf(String driver) {
    return Device.drivers().stream()
        .filter(each -> each.name().equals(driver))
        .map(DriverStatus::devices)
        .mapToInt(List::size)
        .sum();
  }

  /**
   * By the kernel drivers' files, so that no vendor's library is loaded for a run that needs none.
   */
  private int count(String variable) {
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
            || TPU_SIGNS.stream().anyMatch(environment::containsKey);
    if (tpu && ranks > 1 && policy == Policy.SLICE) {
      throw new IOException(
          "this is a TPU host, whose chips Weir cannot slice; use one worker, or --share-devices");
    }
  }

  private List<Path> files(String folder, String pattern) {
    File[] found = root.resolve(folder).toFile().listFiles((_, name) -> name.matches(pattern));
    return found == null ? List.of() : Arrays.stream(found).map(File::toPath).toList();
  }
}
