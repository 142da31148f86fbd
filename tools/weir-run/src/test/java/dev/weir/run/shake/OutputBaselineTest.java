package dev.weir.run.shake;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.results.shake.ResultChange;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.List;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class OutputBaselineTest {
  private final OutputBaseline baseline =
      new OutputBaseline(0, new OutputFilter(true, List.of(Pattern.compile("job-\\p{L}?\\d"))));

  @TempDir Path folder;

  /**
   * The runs in program order are apart by {@code ~}, and lines by {@code /}; 0 stands for no
   * change.
   */
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          a/b                                | a/b                       | 0
          a/b                                | a/c                       | 2
          a/b                                | a                         | 2
          a/b                                | a/b/c                     | 3
          a/b                                | b/a                       | 1
          x 1                                | x  1                      | 1
          sum 42 in 12 ms                    | sum 42 in 130 ms          | 1
          time series total: 42              | time series total: 0      | 1
          took 3~took 4                      | took 110.25               | 0
          sum 42 in 12 ms~sum 42 in 13 ms    | sum 41 in 12 ms           | 1
          loss 0.500000~loss 0.500002        | loss 0.500031             | 0
          loss 0.500000~loss 0.500002        | loss -999.500000          | 1
          loss 0.500000~loss 0.500002        | loss nan                  | 1
          at 1798500000.1~at 1798500000.7    | at 1798500931.2           | 0
          0.5,42~0.6,42                      | 0.7,42                    | 0
          0.5,42~0.6,42                      | 0.7,41                    | 1
          17:42~18:42                        | 19:41                     | 1
          a1 sum 42 b2c~d3e4 sum 42 f5       | 6g sum 42 h7i8j           | 0
          a1 sum 42 b2c~d3e4 sum 42 f5       | 6g sum 41 h7i8j           | 1
          ./end~././end                      | ./MISMATCH/end            | 2
          ./bad 1~././bad 1                  | ./bad 1/bad 2             | 3
          ./id a1b~././id c2d                | ./id e3f                  | 0
          1 is 7/2 is 7~3 is 7               | 4 is 7/5 is 7/6 is 7      | 0
          1 is 7/2 is 7~3 is 7               | 4 is 7/5 is 0/6 is 7      | 2
          job-a1 ok                          | job-b2 ok                 | 0
          3 sums                             | 4 sums                    | 1
          a=1 s=2                            | a=7 s=2                   | 1
          pid 10 sum 42~pid 11 sum 42        | pid 9999 sum 42           | 0
          pid 10 sum 42~pid 11 sum 42        | pid 12 sum 43             | 1
          pid 10 sum 42~pid 11 sum 42        | pid 12 sum -42            | 1
          at 0x7fa1 ok~at 0x7b20 ok          | at 0xffff ok              | 0
          at 0x7fa1 ok~at 0x7b20 ok          | at 0xffff bad             | 1
          id 3fa9c1 ok~id b7e ok             | id 1a2b3c4d ok            | 0
          id 3fa9c1 ok~id b7e ok             | id 1a2b3c4d bad           | 1
          go/./sum 1~go/././sum 1            | go/./././sum 1            | 0
          go/./sum 1~go/././sum 1            | go/./././sum 2            | 5
          1 ./2 sum 7/3 .~4 ./6 sum 7        | 8 sum 7/9 ./9 .           | 0
          1 ./2 sum 7/3 .~4 ./6 sum 7        | 8 sum 0/9 ./9 .           | 1
          1 ./2 sum 7~4 ./5 ./6 sum 7        | 8 ./8 ./8 ./9 sum 0       | 4
          ./sum 1/./././end~././sum 1/./end  | ./././sum 2/./end         | 4
          one 1/two 2~two 2/one 1            | two 2/one 1               | 0
          one 1/two 2~two 2/one 1            | two 3/one 1               | 1
          """)
  void onlyWhatProgramOrderAgreesOnIsCompared(String inOrder, String shaken, long line) {
    for (String run : inOrder.split("~", -1)) {
      baseline.learn(output(run.split("/", -1)));
    }

    ResultChange.OutputChange change = baseline.firstChange(output(shaken.split("/", -1)));

    assertThat(change == null ? 0 : change.number()).isEqualTo(line);
  }

  @Test
  void linesThatAreNotWhollyComparedAreListed() {
    baseline.learn(output("same", "pid 1", "job-1", "7 ms"));
    baseline.learn(output("same", "pid 2", "job-1", "7 ms"));

    assertThat(baseline.firstChange(output("same", "pid 3", "job-2", "7 ms"))).isNull();
    assertThat(baseline.excludedLines()).containsExactly(2, 3);
  }

  /** In hexadecimal. {@code 6a6f622d} is {@code job-}, and {@code c3a9} a letter. */
  @ParameterizedTest
  @CsvSource({
    "fe0a, ff0a, true",
    "ff0a, efbfbd0a, true",
    "ff, 5c786666, true",
    "610a, 61, true",
    "610a, 610d0a, true",
    "ff6a6f622dc3a931fe, ff6a6f622d6132fe, false",
    "e2826a6f622d31f09f9880, e2826a6f622d32f09f9880, false",
    "ff6a6f622dc3a931fe, ff6a6f622d6132fd, true",
    "fe6a6f622d31, ff6a6f622d31, true"
  })
  void everyByteCountsThatIsNotIgnored(String inOrder, String shaken, boolean differs)
      throws IOException {
    baseline.learn(read(HexFormat.of().parseHex(inOrder)));

    assertThat(baseline.firstChange(read(HexFormat.of().parseHex(shaken))) != null)
        .isEqualTo(differs);
  }

  @Test
  void bytesPastTheLimitCountUntilProgramOrderVariesThere() throws IOException {
    byte[] bytes = new byte[CapturedOutput.MAX_BYTES + 2];
    bytes[1] = '\n';
    baseline.learn(read(bytes));
    bytes[bytes.length - 1] = 1;
    CapturedOutput changed = read(bytes);
    assertThat(baseline.firstChange(changed).number()).isEqualTo(2);
    assertThat(baseline.restVaries()).isFalse();

    baseline.learn(changed);
    assertThat(baseline.restVaries()).isTrue();
  }

  private CapturedOutput read(byte[] bytes) throws IOException {
    return CapturedOutput.read(Files.write(folder.resolve("stdout"), bytes));
  }

  private static CapturedOutput output(String... lines) {
    return new CapturedOutput(List.of(lines), "");
  }
}
