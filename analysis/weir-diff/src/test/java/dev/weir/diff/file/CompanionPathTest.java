package dev.weir.diff.file;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class CompanionPathTest {
  @TempDir Path top;

  @Test
  void findsFilesInAndBelowTheModelsFolder() throws IOException {
    Path model = create("model/net.onnx");
    Path below = create("model/weights/a");
    Path link = Files.createSymbolicLink(top.resolve("model/link"), below);

    assertThat(CompanionPath.resolve(model, "./weights/a")).isEqualTo(below);
    assertThat(CompanionPath.resolve(model, "link")).isEqualTo(link);
  }

  @Test
  void followsTheLinksOfHuggingFacesCache() throws IOException {
    Path snapshot = Files.createDirectories(top.resolve("snapshots/main"));
    Path model = Files.createSymbolicLink(snapshot.resolve("net.onnx"), create("blobs/1"));
    Path data = Files.createSymbolicLink(snapshot.resolve("net.data"), create("blobs/2"));

    assertThat(CompanionPath.resolve(model, "net.data")).isEqualTo(data);
  }

  @Test
  void refusesWhatIsOutsideTheFolderOrIsNoFile() throws IOException {
    Path model = create("model/net.onnx");
    Path outside = create("other/data");
    Files.createSymbolicLink(top.resolve("model/file"), outside);
    Files.createSymbolicLink(top.resolve("model/folder"), outside.getParent());

    assertRefused(model, "../other/data", "must stay in the model's folder");
    assertRefused(model, outside.toString(), "must stay in the model's folder");
    assertRefused(model, "file", "a link leads out");
    assertRefused(model, "folder/data", "a link leads out");
    assertRefused(model, "absent", "is missing");
    assertRefused(model, "", "is not a regular file");
    assertRefused(model, "a\0b", "is not a valid path");
  }

  private static void assertRefused(Path model, String written, String cause) {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> CompanionPath.resolve(model, written))
        .withMessageContaining(cause);
  }

  private Path create(String name) throws IOException {
    Path file = top.resolve(name);
    Files.createDirectories(file.getParent());
    return Files.createFile(file);
  }
}
