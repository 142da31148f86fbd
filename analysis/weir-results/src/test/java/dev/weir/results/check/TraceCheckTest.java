package dev.weir.results.check;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.zip.Deflater;
import java.util.zip.GZIPOutputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TraceCheckTest {
  @Test
  void readsAheadInALargeFileUnlessItIsCompressed(@TempDir Path folder) throws IOException {
    byte[] text = "{\"op\":\"stream_sync\",\"stream\":1}\n".repeat(40_000).getBytes(UTF_8);
    Path plain = Files.write(folder.resolve("plain.jsonl"), text);
    Path gzip = folder.resolve("gzip.jsonl");
    try (var out =
        new GZIPOutputStream(Files.newOutputStream(gzip)) {
          {
            def.setLevel(Deflater.NO_COMPRESSION);
          }
        }) {
      out.write(text);
    }

    assertThat(Files.size(gzip)).isGreaterThan(Files.size(plain));
    assertThat(TraceCheck.isWorthReadingAhead(plain, 2)).isTrue();
    assertThat(TraceCheck.isWorthReadingAhead(plain, 1)).isFalse();
    assertThat(TraceCheck.isWorthReadingAhead(gzip, 2)).isFalse();
  }
}
