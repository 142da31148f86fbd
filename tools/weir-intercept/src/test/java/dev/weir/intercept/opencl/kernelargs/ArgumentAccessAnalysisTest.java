package dev.weir.intercept.opencl.kernelargs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.weir.base.testing.Prerequisites;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ArgumentAccessAnalysisTest {
  private static final String HELPERS =
      """
      #define APART __attribute__((noinline))
      #define I get_global_id(0)
      typedef struct { global int *p; global int *q; } Pair;
      typedef struct { int v[64]; } Big;
      APART int peek(global int *p) { return *p; }
      APART void poke(global int *p, int v) { *p = v; }
      APART global int *second(global int *p, global int *q) { return q + *p; }
      APART int peek_at(Pair *pair) { return *pair->p + *pair->q; }
      APART void poke_at(Pair *pair) { *pair->q = *pair->p; }
      void elsewhere(global int *p);
      """;

  @TempDir Path folder;

  @BeforeEach
  void requireClang() {
    try {
      Clang.find(System.getenv());
    } catch (IOException absent) {
      Prerequisites.require(false, absent.getMessage());
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          READ WRITE      | b[I] = a[I];
          NONE WRITE      | b[I] += 1;
          WRITE WRITE     | if (b[0]) a[I] = 1; b[1] = 0;
          READ WRITE      | poke(b, peek(a));
          READ WRITE      | *second(a, b) = 1;
          READ WRITE      | vstore4(vload4(I, a), I, b);
          READ WRITE      | vstore_half(vload_half(I, (global half *)a), I, (global half *)b);
          READ WRITE      | atomic_add(b, *a);
          READ WRITE      | atom_cmpxchg(b, *a, 1);
          READ WRITE      | fract((float)*a, (global float *)b);
          READ WRITE      | *(global Big *)b = *(global Big *)a;
          READ WRITE      | local int t[8]; event_t e = async_work_group_copy(t, a, 8, 0); async_work_group_copy(b, t, 8, e);
          READ WRITE      | for (global int *p = a; *p; p += *p) *b++ = *p;
          READ WRITE      | b[a[I]] = 1;
          NONE WRITE      | b[a - b] = 1;
          READ WRITE      | *(global int *)(((size_t)b + 63) & ~63L) = *a;
          READ WRITE      | *(global int *)((size_t)b + (size_t)*a) = 1;
          WRITE WRITE     | *(I % 2 ? a : b) = 1;
          READ NONE       | printf("%d, (%p", *(volatile global int *)a, b);
          NONE NONE       | prefetch(a, 8); if (a == b) barrier(CLK_GLOBAL_MEM_FENCE);
          READ READ       | Pair pair = {a, b}; printf("%d", peek_at(&pair));
          UNKNOWN UNKNOWN | Pair pair = {a, b}; poke_at(&pair);
          UNKNOWN READ    | elsewhere(a + *b);
          UNKNOWN NONE    | **(global int *global *)a = 1;
          UNKNOWN NONE    | *(global int *)*(global long *)a = 1;
          """)
  void aPointerIsFollowedToWhatIsDoneWithIt(String expected, String body) {
    assertThat(
            accessModes(
                source(HELPERS + "kernel void k(global int *a, global int *b) {" + body + "}", ""),
                2))
        .isEqualTo(expected);
  }

  @ParameterizedTest
  @CsvSource({
    "-cl-std=CL1.2",
    "-cl-std=CL2.0",
    "-cl-std=CL3.0",
    "-cl-opt-disable -g -o stray -Xclang -load"
  })
  void onlyMemoryHasAnAccessMode(String options) {
    String text =
        """
        typedef struct { int v[9]; } Big;
        kernel void k(read_only image2d_t in, write_only image2d_t out, sampler_t s, constant int *c,
                      local int *l, Big big, long n, read_only image2d_t measured) {
          l[n] = c[big.v[n]] + get_image_width(measured);
          write_imagef(out, (int2)(l[0], 0), read_imagef(in, s, (int2)(0, 0)));
        }""";

    assertThat(accessModes(source(text, options), 8))
        .isEqualTo("READ WRITE NONE READ NONE NONE NONE NONE");
    assertThat(folder.resolve("stray")).doesNotExist();
  }

  @Test
  void theAtomicsOfVersionTwoAreKnown() {
    String text =
        "kernel void k(global atomic_int *a, global atomic_int *b) { atomic_store(b, atomic_load(a)); }";

    assertThat(accessModes(source(text, "-cl-std=CL2.0"), 2)).isEqualTo("READ WRITE");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          WRITE | defined(cl_khr_fp64)          | -w
          NONE  | defined(cl_khr_fp16)          | -w
          WRITE | defined(cl_nv_pragma_unroll)  | -w
          WRITE | __OPENCL_VERSION__ == 300     | -w
          WRITE | N == 3                        | -D N=3
          WRITE | N == 3                        | -DN="1 + 2"
          NONE  | defined(N)                    | -DN -U N
          """)
  void thePreprocessorSeesWhatTheDevicesDid(String expected, String condition, String options) {
    String text = "kernel void k(global int *a) {\n#if " + condition + "\n*a = 1;\n#endif\n}";

    assertThat(accessModes(source(text, options), 1)).isEqualTo(expected);
  }

  @Test
  void anIncludedFileThatChangesIsNotTakenFromTheCache() throws IOException {
    Path header = Files.createDirectory(folder.resolve("my headers")).resolve("body.h");
    ProgramSource source =
        source(
            "kernel void k(global int *a, global int *b) {\n#include <body.h>\n}",
            "-I \"my headers\"");

    Files.writeString(header, "*a = *b;");
    assertThat(accessModes(source, 2)).isEqualTo("WRITE READ");
    Files.writeString(header, "*b = *a;");
    assertThat(accessModes(source, 2)).isEqualTo("READ WRITE");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "#ifdef __VENDOR\\n#include <body.h>\\n#endif",
        "#/* a comment */include <body.h>",
        "#inc\\\\\\nlude <body.h>"
      })
  void norIsOneThatIsIncludedInAnUnusualWay(String lines) throws IOException {
    ProgramSource source =
        source("kernel void k(global int *a) {\n" + lines.translateEscapes() + "\n}", "");

    Files.writeString(folder.resolve("body.h"), "");
    assertThat(accessModes(source, 1)).isEqualTo("NONE");
    Files.writeString(folder.resolve("body.h"), "*a = 1;");
    assertThat(accessModes(source, 1)).isIn("WRITE", "UNKNOWN");
  }

  @Test
  void anEntryIsTrustedOnlyUnderItsOwnName() throws IOException {
    var cache = new AnalysisCache(folder);
    cache.write("own", Map.of("k", List.of(new KernelParameter("a", AccessMode.READ))));
    Files.copy(folder.resolve("own"), folder.resolve("other"));

    assertThat(cache.read("own")).containsKey("k");
    assertThat(cache.read("other")).isEmpty();
  }

  @Test
  void anEntryInAFolderOfAnotherUsersIsNotTrusted() throws IOException {
    assumeTrue("root".equals(System.getProperty("user.name")), "only root can give a file away");
    var cache = new AnalysisCache(Files.createDirectory(folder.resolve("theirs")));
    cache.write("key", Map.of("k", List.of(new KernelParameter("a", AccessMode.READ))));
    var other = folder.getFileSystem().getUserPrincipalLookupService().lookupPrincipalByName("1");
    Files.setOwner(cache.folder(), other);
    Files.setOwner(cache.folder().resolve("key"), other);

    assertThat(cache.read("key")).isEmpty();
  }

  @Test
  void aFileThatIsNewerThanTheBuildIsNotTrusted() throws IOException {
    Path header = Files.writeString(folder.resolve("body.h"), "*a = 1;");
    ProgramSource source =
        source("kernel void k(global int *a) {\n#include BODY\n}", "-DBODY=\"body.h\"");
    assertThat(accessModes(source, 1)).isEqualTo("WRITE");

    Files.setLastModifiedTime(header, FileTime.from(source.built()));
    assertThat(accessModes(source, 1)).isEqualTo("UNKNOWN");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
    UNKNOWN | __OPENCL_C_VERSION__ >= 200               | ''
    UNKNOWN | __OPENCL_C_VERSION__ < 200                | ''
    READ    | __OPENCL_C_VERSION__ < 120                | ''
    WRITE   | __OPENCL_C_VERSION__ >= 200               | -cl-std=CL2.0
    UNKNOWN | defined(__x86_64__)                       | ''
    UNKNOWN | defined(__SPIR__)                         | ''
    UNKNOWN | __NV_CL_C_VERSION >= 120 && defined(__A)  | ''
    UNKNOWN | __A && __B && !__C                        | ''
    UNKNOWN | __A && __B && __C && __D && !__E          | ''
    UNKNOWN | __GENERATION == 9                         | ''
    READ    | __A && __B && 1 == 0                      | ''
    WRITE   | __MINE                                    | -D __MINE=1
    """)
  void whatDependsOnTheDevicesOwnMacrosIsAGuess(String expected, String condition, String options) {
    String text =
        "kernel void k(global int *a, global int *b) {\n#if %s\n++*a;\n#endif\n*b = *a; }"
            .formatted(condition);

    assertThat(accessModes(source(text, options), 2)).isEqualTo(expected + " WRITE");
  }

  @Test
  void anInlineFunctionThatIsNotInlinedIsFollowed() {
    String text =
        "__attribute__((noinline)) inline int f(global int *p) { return *p; }\nkernel void k(global int *a, global int *b) { *b = f(a); }";

    assertThat(accessModes(source(text, ""), 2)).isEqualTo("READ WRITE");
  }

  @Test
  void theCacheAnswersUnlessItIsDamaged() throws IOException {
    ProgramSource source = source("kernel void k(global int *a) { *a = 1; }", "");
    var cache = new AnalysisCache(folder.resolve("cache"));
    String key = AnalysisCache.key(Clang.find(System.getenv()).inputs(source));
    assertThat(accessModes(source, 1)).isEqualTo("WRITE");
    assertThat(cache.read(key)).containsKey("k");

    cache.write(key, Map.of("k", List.of(new KernelParameter("a", AccessMode.READ))));
    assertThat(accessModes(source, 1)).isEqualTo("READ");
    Path entry = cache.folder().resolve(key);
    Files.writeString(entry, Files.readString(entry).replace("READ", "NONE"));
    assertThat(accessModes(source, 1)).isEqualTo("WRITE");
  }

  @Test
  void whereClangFailsTheQualifiersAreLeftAndTheReasonIsGiven() {
    ProgramSource source =
        source(
            """
            kernel void k(global const int *a, global int *const b, /* const, */ constant int c[],
                          local int *d, image2d_t e, write_only image2d_t f, MAYBE image2d_t g, Thing h) {
              vendor_only();
            }""",
            "");
    var analysis = new ArgumentAccessAnalysis(new ArgumentOverrides(), folder);

    assertThat(accessModes(analysis, source, 8))
        .isEqualTo("READ UNKNOWN READ NONE READ WRITE UNKNOWN UNTYPED");
    assertThat(analysis.explainGuesses(List.of("k", "other")))
        .singleElement()
        .asString()
        .contains("`k`", "clang cannot compile its source (line 2:");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "void k(IN(a), const global int *b)",
        "void k(\\n#if X\\nconst\\n#endif\\nglobal int *a)",
        "void k(const global int *a); void k(global int *a);"
      })
  void qualifiersThatThePreprocessorDecidesAreNotRead(String text) {
    assertThat(Qualifiers.fromText(text.replace("\\n", "\n"), "k")).isEmpty();
  }

  private ProgramSource source(String text, String options) {
    return new ProgramSource(
        text,
        options,
        Map.of(),
        folder.toString(),
        "OpenCL 3.0 Test",
        "cl_khr_fp64 cl_nv_pragma_unroll",
        Instant.now().plusSeconds(60));
  }

  private String accessModes(ProgramSource source, int count) {
    return accessModes(
        new ArgumentAccessAnalysis(new ArgumentOverrides(), folder.resolve("cache")),
        source,
        count);
  }

  private static String accessModes(
      ArgumentAccessAnalysis analysis, ProgramSource source, int count) {
    return analysis
        .parametersOf(
            "k",
            new ProgramOrigin.FromSources(List.of(source)),
            Collections.nCopies(count, new KernelParameter("", AccessMode.UNTYPED)))
        .stream()
        .map(parameter -> parameter.mode().toString())
        .collect(Collectors.joining(" "));
  }
}
