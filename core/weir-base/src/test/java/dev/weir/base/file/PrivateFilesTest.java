package dev.weir.base.file;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class PrivateFilesTest {
  @TempDir Path folder;

  @Test
  void onlyTheOwnerCanOpenWhatIsCreated() throws IOException {
    PrivateFiles.create(folder.resolve("opened")).close();
    PrivateFiles.publish(folder.resolve("published"), new byte[0]);

    assertThat(mode(PrivateFiles.createEmpty(folder.resolve("empty")))).isEqualTo("rw-------");
    assertThat(mode(folder.resolve("opened"))).isEqualTo("rw-------");
    assertThat(mode(folder.resolve("published"))).isEqualTo("rw-------");
    assertThat(mode(PrivateFiles.createFolder(folder.resolve("folder")))).isEqualTo("rwx------");
  }

  @Test
  void missingParentsAndSharedFilesGetTheDefaultPermissions() throws IOException {
    Path leaf = PrivateFiles.createFolders(folder.resolve("parent/leaf"));
    Path shared = folder.resolve("shared");

    assertThat(mode(leaf)).isEqualTo("rwx------");
    assertThat(mode(leaf.getParent())).isEqualTo(mode(Files.createDirectory(folder.resolve("d"))));
    assertThat(mode(Files.createFile(shared, PrivateFiles.sharedPermissions(shared))))
        .isEqualTo(mode(Files.createFile(folder.resolve("f"))));
    assertThat(PrivateFiles.createFolders(leaf)).isEqualTo(leaf);
  }

  @Test
  void neitherAFileNorTheTargetOfALinkIsReplaced() throws IOException {
    Path file = Files.writeString(folder.resolve("file"), "kept");
    Path link = Files.createSymbolicLink(folder.resolve("link"), folder.resolve("target"));

    for (Path taken : List.of(file, link)) {
      assertThatThrownBy(() -> PrivateFiles.create(taken))
          .isInstanceOf(FileAlreadyExistsException.class);
      assertThat(PrivateFiles.publish(taken, new byte[1])).isFalse();
    }
    assertThat(file).hasContent("kept");
    assertThat(folder.toFile().list()).containsExactlyInAnyOrder("file", "link");
  }

  @Test
  void theFirstToPublishWinsAndNoDraftRemains() throws IOException {
    Path file = folder.resolve("file");

    assertThat(PrivateFiles.publish(file, new byte[] {1})).isTrue();
    assertThat(PrivateFiles.publish(file, new byte[] {2})).isFalse();
    assertThat(file).hasBinaryContent(new byte[] {1});
    assertThat(folder.toFile().list()).containsExactly("file");
  }

  @Test
  void anInterruptDoesNotCloseAStream() throws IOException {
    Path file = folder.resolve("file");
    try (OutputStream out = PrivateFiles.create(file)) {
      Thread.currentThread().interrupt();
      out.write(7);
    } finally {
      assertThat(Thread.interrupted()).isTrue();
    }

    assertThat(file).hasBinaryContent(new byte[] {7});
  }

  private static String mode(Path path) throws IOException {
    return PosixFilePermissions.toString(Files.getPosixFilePermissions(path));
  }
}
