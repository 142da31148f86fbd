package dev.weir.base.process;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ExecutablesTest {
  @TempDir Path folder;

  @Test
  void anEarlierNameBeatsAnEarlierFolder() throws IOException {
    Path versioned = executable("first/tool-2");
    Path plain = executable("second/tool");
    executable("second/tool-2");

    assertThat(find("tool", "tool-2")).hasValue(plain);
    assertThat(find("absent", "tool-2")).hasValue(versioned);
  }

  @Test
  void foldersAndFilesThatCannotBeRunAreSkipped() throws IOException {
    Files.createDirectories(folder.resolve("first/tool"));
    Files.createFile(Files.createDirectories(folder.resolve("second")).resolve("tool"));

    assertThat(find("tool")).isEmpty();
  }

  @Test
  void aNameWithASlashIsAPathAndIsNotSearchedFor() throws IOException {
    Path tool = executable("first/bin/tool");

    assertThat(Executables.find(List.of(tool.toString()), Map.of())).hasValue(tool);
    assertThat(find("bin/tool")).isEmpty();
  }

  @Test
  void anLlvmToolIsTriedPlainAndThenFromTheNewestVersion() {
    assertThat(Executables.llvmToolNames("clang"))
        .startsWith("clang", "clang-40", "clang-39")
        .endsWith("clang-11");
  }

  private Optional<Path> find(String... names) {
    String path = folder.resolve("first") + File.pathSeparator + folder.resolve("second");
    return Executables.find(List.of(names), Map.of("PATH", path));
  }

  private Path executable(String name) throws IOException {
    Path file = folder.resolve(name);
    Files.createDirectories(file.getParent());
    return Files.setPosixFilePermissions(
        Files.createFile(file), PosixFilePermissions.fromString("rwx------"));
  }
}
