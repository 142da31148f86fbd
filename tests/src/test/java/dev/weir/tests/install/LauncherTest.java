package dev.weir.tests.install;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.cli.CommandResult;
import dev.weir.tests.support.Weir;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@Timeout(300)
class LauncherTest {
  @TempDir Path folder;

  @Test
  @Tag("slow")
  void copiesThatStartAtOnceShareOneSilentBuildAndAChangeCausesAnother() throws IOException {
    Path checkout = copySources(folder.resolve("a fresh clone"));
    var weir = new Weir(checkout, folder);
    weir.input = "{\"op\":\"device_sync\"}\n";
    var started = new ArrayList<Weir.Started>();
    for (int i = 0; i < 3; i++) {
      started.add(weir.start("check", "-"));
    }
    List<CommandResult> results = started.stream().map(Weir.Started::finish).toList();

    assertThat(results)
        .extracting(CommandResult::out)
        .containsOnly("weir: no findings in 1 event\n");
    assertThat(results).filteredOn(result -> !result.err().isEmpty()).hasSize(1);

    weir.environment.put("CC", "absent-cc");
    CommandResult layerless = weir.run("run", "--", "echo", "ran");
    assertThat(layerless.out()).isEqualTo("ran\n");
    assertThat(layerless.err()).contains("is not built: there is no C compiler (absent-cc)");
    assertThat(layerless.exit()).isZero();

    Files.writeString(
        checkout.resolve("core/weir-trace/src/main/java/dev/weir/trace/Broken.java"), "not Java");
    CommandResult broken = weir.run("check", "-");
    assertThat(broken.err()).contains("Broken.java", "the build failed");
    assertThat(broken.out()).isEmpty();
    assertThat(broken.exit()).isEqualTo(2);
  }

  @Test
  void withNoJdkItSaysWhatToInstall() throws IOException {
    CommandResult result = withoutJdk().run("--version");

    assertThat(result.err()).contains("no JDK 25 found", "JAVA_HOME").hasLineCount(1);
    assertThat(result.exit()).isEqualTo(2);
  }

  @Test
  void withNoJdkItAsksMicromambaForOneAndKeepsItsTalkOffStandardOutput() throws IOException {
    Weir weir = withoutJdk();
    // A stand-in that installs a JDK whose java only says that it was started.
    Path micromamba =
        Files.writeString(
            folder.resolve("bin/micromamba"),
            """
        #!/usr/bin/env bash
        echo "$*"
        mkdir -p "$5/lib/jvm/bin" && cd "$5/lib/jvm" || exit
        echo 'JAVA_VERSION="25.0.1"' >release
        printf '#!/bin/sh\\necho started' >bin/java
        chmod +x bin/java && ln -s java bin/javac
        """);
    Files.setPosixFilePermissions(micromamba, PosixFilePermissions.fromString("rwx------"));
    Files.writeString(
        folder.resolve("clone/scripts/lib/build.sh"),
        "jvm_options=(-); java_variables=(UNSET); find_build() { build=. hooks=.; }");

    CommandResult result = weir.run("--version");

    assertThat(result.out()).isEqualTo("started\n");
    assertThat(result.err()).contains("--channel conda-forge openjdk=25");
  }

  @Test
  void withNoHomeOfItsOwnTheCacheIsPrivateOrRefused() throws IOException {
    var weir = new Weir(folder);
    Path shared = Files.createDirectory(folder.resolve("shared"));
    weir.environment.putAll(
        Map.of(
            "HOME", "/tmp", "TMPDIR", shared.toString(), "WEIR_CACHE", "", "XDG_CACHE_HOME", ""));
    List<String> printCache =
        List.of("bash", "-c", "source \"${0%/*}/scripts/lib/tools.sh\"; printf %s \"$weir_cache\"");

    Path cache = Path.of(weir.startUnder(printCache).finish().out());

    assertThat(cache).hasParent(shared);
    assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(cache)))
        .isEqualTo("rwx------");

    Files.setPosixFilePermissions(cache, PosixFilePermissions.fromString("rwxrwxrwx"));
    CommandResult refused = weir.run("--version");

    assertThat(refused.err()).contains(cache + " is not a folder that only you can open");
    assertThat(refused.exit()).isEqualTo(2);
  }

  @ParameterizedTest
  @CsvSource({"libc-2.12.so, 2", "libc-2.9.so, 2", "libc-2.17.so, 0", "libc.so.6, 0"})
  void aGlibcThatIsTooOldIsNamed(String library, int exit) throws IOException {
    Files.writeString(folder.resolve("maps"), "7f00-7f01 r-xp 0 fd:00 1 /lib64/" + library + "\n");
    String script =
        "cd \"${0%/*}/scripts/lib\"; source tools.sh; source process.sh; require_glibc ~-/maps";

    CommandResult result = new Weir(folder).startUnder(List.of("bash", "-c", script)).finish();

    assertThat(result.exit()).isEqualTo(exit);
    assertThat(result.err().contains("needs 2.17 or later")).isEqualTo(exit != 0);
  }

  private Weir withoutJdk() throws IOException {
    Path bin = Files.createDirectory(folder.resolve("bin"));
    for (String tool : List.of("bash", "mkdir", "rm", "touch", "chmod", "ln", "flock", "perl")) {
      for (String place : System.getenv("PATH").split(":", -1)) {
        if (Files.isExecutable(Path.of(place, tool)) && !Files.exists(bin.resolve(tool))) {
          Files.copy(Path.of(place, tool), bin.resolve(tool));
        }
      }
    }
    var weir = new Weir(copySources(folder.resolve("clone")), folder);
    weir.environment.put("PATH", bin.toString());
    weir.environment.put("JAVA_HOME", "");
    weir.environment.put("WEIR_JDK_FOLDERS", "");
    weir.environment.put("WEIR_CACHE", folder.resolve("cache").toString());
    return weir;
  }

  private static Path copySources(Path checkout) throws IOException {
    try (Stream<Path> top = Files.list(Weir.ROOT)) {
      for (Path entry :
          top.filter(
                  path ->
                      path.getFileName()
                          .toString()
                          .matches(
                              "weir|mvnw|pom.xml|\\.mvn|scripts|hooks|virtual-gpu|core|analysis|runtime|tools"))
              .toList()) {
        try (Stream<Path> files = Files.walk(entry)) {
          for (Path file :
              files
                  .filter(Files::isRegularFile)
                  .map(Weir.ROOT::relativize)
                  .filter(path -> !path.toString().contains("/target/"))
                  .toList()) {
            Files.createDirectories(checkout.resolve(file).getParent());
            Files.copy(
                Weir.ROOT.resolve(file),
                checkout.resolve(file),
                StandardCopyOption.COPY_ATTRIBUTES);
          }
        }
      }
    }
    return checkout;
  }
}
