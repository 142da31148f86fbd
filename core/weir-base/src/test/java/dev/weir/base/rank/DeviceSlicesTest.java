package dev.weir.base.rank;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weir.base.rank.DeviceSlices.SlicePolicy;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class DeviceSlicesTest {
  @TempDir Path root;

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          CUDA_VISIBLE_DEVICES      | 4,5,6,7               | 2 | SLICE | 4,5 6,7
          CUDA_VISIBLE_DEVICES      | 3, 1, 2               | 2 | SLICE | 3 1
          CUDA_VISIBLE_DEVICES      | GPU-a1,MIG-GPU-b/1/0  | 2 | SLICE | GPU-a1 MIG-GPU-b/1/0
          CUDA_VISIBLE_DEVICES      | 0,2,-1,1              | 1 | SLICE | 0,2
          CUDA_VISIBLE_DEVICES      | -1                    | 2 | SLICE | null null
          CUDA_VISIBLE_DEVICES      | ''                    | 2 | SLICE | null null
          HIP_VISIBLE_DEVICES       | 0,1                   | 4 | SHARE | 0 0 1 1
          HIP_VISIBLE_DEVICES       | 0,1                   | 4 | ALL   | null null null null
          ASCEND_RT_VISIBLE_DEVICES | 2,10                  | 2 | SHARE | 2 10
          WEIR_OPENCL_DEVICES       | 1,0                   | 2 | SLICE | 1 0
          """)
  void anInheritedListIsCutEvenly(
      String variable, String list, int ranks, SlicePolicy policy, String slices)
      throws IOException {
    assertThat(slices(Map.of(variable, list), variable, ranks, policy)).isEqualTo(slices);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          CUDA_VISIBLE_DEVICES      | 4     | CUDA_VISIBLE_DEVICES=4 has 1 device for 2 workers; use fewer workers, or --share-devices
          CUDA_VISIBLE_DEVICES      | 0,0   | `0` is there twice
          HIP_VISIBLE_DEVICES       | 0;1   | `0;1` names no device
          ASCEND_RT_VISIBLE_DEVICES | 1,0   | ascending order
          ASCEND_RT_VISIBLE_DEVICES | 0, 1  | ` 1` names no device
          TPU_WORKER_ID             | 0     | TPU host
          """)
  void tooFewOrABrokenListIsRefused(String variable, String list, String cause) {
    assertThatThrownBy(() -> slices(Map.of(variable, list), variable, 2, SlicePolicy.SLICE))
        .hasMessageContaining(cause);
  }

  @Test
  void withNoListTheMachinesOwnAreCountedAndTooFewAreOnlyNoted() throws IOException {
    for (String name :
        new String[] {"nvidia0", "nvidia3", "nvidiactl", "davinci0", "davinci_manager"}) {
      Files.createFile(Files.createDirectories(root.resolve("dev")).resolve(name));
    }
    for (int node = 0; node < 3; node++) {
      Files.writeString(
          Files.createDirectories(root.resolve("sys/class/kfd/kfd/topology/nodes/" + node))
              .resolve("gpu_id"),
          node + "\n");
    }
    DeviceSlices slices = DeviceSlices.plan(Map.of(), root, 2, SlicePolicy.SLICE, _ -> 0);

    assertThat(slices.of(1))
        .isEqualTo(Map.of("CUDA_VISIBLE_DEVICES", "1", "HIP_VISIBLE_DEVICES", "1"));
    assertThat(slices.notes())
        .singleElement()
        .asString()
        .contains("ASCEND_RT_VISIBLE_DEVICES", "each sees them all");
    Files.createFile(root.resolve("dev/accel0"));
    assertThatThrownBy(() -> DeviceSlices.plan(Map.of(), root, 2, SlicePolicy.SLICE, _ -> 0))
        .hasMessageContaining("TPU host");
  }

  @Test
  void theDriverInUseIsAskedForItsDevices() throws IOException {
    var environment = Map.of("WEIR_DEVICE", "opencl");
    DeviceSlices slices =
        DeviceSlices.plan(
            environment, root, 2, SlicePolicy.SLICE, driver -> driver.equals("opencl") ? 5 : 0);

    assertThat(slices.of(1)).isEqualTo(Map.of("WEIR_OPENCL_DEVICES", "2,3"));
    assertThat(slices.notes()).singleElement().asString().endsWith("which leaves 1 unused");
  }

  private String slices(
      Map<String, String> environment, String variable, int ranks, SlicePolicy policy)
      throws IOException {
    DeviceSlices slices = DeviceSlices.plan(environment, root, ranks, policy, _ -> 0);
    return IntStream.range(0, ranks)
        .mapToObj(rank -> slices.of(rank).get(variable))
        .map(String::valueOf)
        .collect(Collectors.joining(" "));
  }
}
