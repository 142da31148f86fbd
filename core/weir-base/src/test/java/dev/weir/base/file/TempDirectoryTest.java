package dev.weir.base.file;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TempDirectoryTest {
  @Test
  void itIsPrivateAndIsDeletedWithItsContents() throws IOException {
    var temporary = TempDirectory.create();
    try (temporary) {
      Files.createFile(Files.createDirectories(temporary.folder().resolve("a/b")).resolve("file"));

      assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(temporary.folder())))
          .isEqualTo("rwx------");
    }

    assertThat(temporary.folder()).doesNotExist();
    assertThatCode(temporary::close).doesNotThrowAnyException();
  }

  @Test
  void closingDoesNotFollowALink(@TempDir Path outside) throws IOException {
    Path kept = Files.createFile(outside.resolve("kept"));
    try (var temporary = TempDirectory.create()) {
      Files.createSymbolicLink(temporary.folder().resolve("link"), outside);
    }

    assertThat(kept).exists();
  }
}
