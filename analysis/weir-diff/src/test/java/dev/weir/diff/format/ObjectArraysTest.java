package dev.weir.diff.format;

import static dev.weir.diff.testing.SampleFiles.floats;
import static dev.weir.diff.testing.SampleFiles.npy;
import static dev.weir.diff.testing.SampleFiles.zip;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weir.diff.TensorFiles;
import dev.weir.diff.testing.ReadWarnings;
import dev.weir.diff.testing.SampleFiles;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The dictionaries that numpy saves as pickles. */
class ObjectArraysTest {
  @TempDir Path folder;

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void eachArrayOfAMemberIsRead(boolean deflated) throws IOException {
    String saved = dictionary("U\1a" + array(1, 2) + "U\1b" + array(3));
    var tensors = TensorFiles.read(write(zip(deflated, Map.of("d.npy", saved))));

    assertThat(tensors.get("d/b").toDoubleArray()).containsExactly(3);
    assertThat(tensors.get("d/a").toDoubleArray()).containsExactly(1, 2);
  }

  @Test
  void theMembersChecksumIsVerified() throws IOException {
    String archive = zip(false, Map.of("d.npy", dictionary("U\1a" + array(7))));
    Path file = write(archive.replace(floats(7), floats(8)));

    assertThatThrownBy(() -> TensorFiles.read(file).get("d/a").toDoubleArray())
        .hasMessageContaining("checksum does not match");
  }

  @Test
  void aKeyMayHaveAMembersName() throws IOException {
    Path file =
        write(zip(false, Map.of("d.npy", dictionary("U\1a" + array(1)), "d/a.npy", npy(2))));

    assertThat(TensorFiles.read(file)).containsOnlyKeys("d/a", "d/a#2");
  }

  @Test
  void aPickledPyTorchTensorDoesNotCostTheArraysBesideIt() throws IOException {
    String tensor =
        "ctorch._utils\n_rebuild_tensor_v2\n(ctorch.storage\n_load_from_bytes\nC\1x\u0085RK\0))tR";
    Path file = write(dictionary("U\1t" + tensor + "U\1a" + array(1)));

    assertThat(ReadWarnings.ofReading(file)).contains("`t`", "pickled without torch.save");
  }

  @Test
  void aPickleOfVeryManyPlainValuesIsPassedOver() throws IOException {
    String saved = dictionary("U\1l](" + "N".repeat(600_000) + "eU\1a" + array(1));
    Path file = write(zip(false, Map.of("d.npy", saved, "w.npy", npy(1))));

    assertThat(TensorFiles.read(file)).containsOnlyKeys("w");
  }

  private static String dictionary(String pairs) {
    return npy("|O", false, "", ndarray(")", "O8", "]}(" + pairs + "ua") + ".");
  }

  private static String array(float... values) {
    String data = floats(values);
    return ndarray("K" + (char) values.length + "\u0085", "f4", "C" + (char) data.length() + data);
  }

  private static String ndarray(String shape, String type, String data) {
    return "cnumpy\n_reconstruct\n)R(K\1%scnumpy\ndtype\nU\2%s\u0085R\u0089%stb"
        .formatted(shape, type, data);
  }

  private Path write(String bytes) throws IOException {
    return SampleFiles.write(folder.resolve("saved"), bytes);
  }
}
