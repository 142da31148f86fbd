package dev.weir.intercept.symbol;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class LoadedModuleTest {
  @TempDir Path folder;

  @Test
  void aCppNameKeepsOnlyItsScopes() {
    assertThat(
            LoadedModule.shorten(
                "void blas::(anonymous namespace)::Buffer<std::pair<int, char> >::Write<int>(int (*)())"))
        .isEqualTo("blas::Buffer::Write");
  }

  @Test
  void aFileThatIsGoneOrIsNoElfGivesOffsets() throws IOException {
    var random = new Random(1);
    for (int size : new int[] {0, 10, 64, 4_096}) {
      byte[] bytes = new byte[size];
      random.nextBytes(bytes);
      assertThat(
              new LoadedModule(Files.write(folder.resolve("noise"), bytes).toString()).symbol(0x1f))
          .isEqualTo("noise+0x1f");
    }
    assertThat(new LoadedModule(folder + "/gone.so").symbol(16)).isEqualTo("gone.so+0x10");
  }
}
