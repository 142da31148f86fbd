package dev.weir.tests.compatibility;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.lang.reflect.Executable;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.RecordComponent;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Holds the exported API to what each release in {@code compatibility} recorded. */
class ApiTest {
  private static final Path ROOT = Path.of(System.getProperty("weir.root"));
  private static final SortedSet<String> API = new TreeSet<>();

  @BeforeAll
  static void describeTheApi() throws IOException, ReflectiveOperationException {
    try (Stream<Path> modules =
        Files.find(ROOT, 2, (path, _) -> path.getFileName().toString().startsWith("weir-"))) {
      for (Path module : modules.toList()) {
        Path descriptor = module.resolve("src/main/java/module-info.java");
        String source = Files.exists(descriptor) ? Files.readString(descriptor) : "";
        for (MatchResult exported :
            Pattern.compile("exports ([\\w.]+);").matcher(source).results().toList()) {
          describe(
              descriptor.resolveSibling(exported.group(1).replace('.', '/')), exported.group(1));
        }
      }
    }
    Files.write(ROOT.resolve("tests/target/api.txt"), API);
  }

  @Test
  void nothingThatWasReleasedIsGoneOrChanged() throws IOException {
    var released = new ArrayList<String>();
    try (var releases =
        Files.newDirectoryStream(ROOT.resolve("compatibility"), Files::isDirectory)) {
      for (Path release : releases) {
        released.addAll(Files.readAllLines(release.resolve("api.txt")));
      }
    }

    assertThat(released).isNotEmpty();
    assertThat(released.stream().filter(line -> !API.contains(line))).as("what is gone").isEmpty();
    assertThat(API.stream().filter(line -> !released.contains(line)))
        .as("what is new, and must be recorded as docs/reference/compatibility.md says")
        .containsExactlyInAnyOrderElementsOf(
            Files.readAllLines(ROOT.resolve("compatibility/unreleased-api.txt")));
  }

  private static void describe(Path folder, String name)
      throws IOException, ReflectiveOperationException {
    try (var files = Files.newDirectoryStream(folder, "[A-Z]*.java")) {
      for (Path file : files) {
        describe(Class.forName(name + "." + file.getFileName().toString().replace(".java", "")));
      }
    }
  }

  private static void describe(Class<?> type) throws ReflectiveOperationException {
    if (!isVisible(type.getModifiers())) {
      return;
    }
    String name = type.getName();
    API.add(name + ": " + type.toGenericString().replace(name, "*"));
    Stream.concat(
            Stream.ofNullable(type.getGenericSuperclass()), Stream.of(type.getGenericInterfaces()))
        .filter(parent -> parent != Object.class)
        .forEach(parent -> add(type, "is a " + parent.getTypeName()));
    for (Field field : type.getDeclaredFields()) {
      if (isVisible(field.getModifiers())) {
        add(type, field.toGenericString());
      }
    }
    Stream.<Executable>concat(
            Stream.of(type.getDeclaredConstructors()), Stream.of(type.getDeclaredMethods()))
        .filter(member -> isVisible(member.getModifiers()) && !member.isSynthetic())
        .filter(member -> !member.getName().matches("toString|hashCode|equals|values|valueOf"))
        .forEach(
            member ->
                add(
                    type,
                    member.toGenericString().replace("synchronized ", "") + defaultOf(member)));
    if (type.isRecord()) {
      add(
          type,
          "has " + Stream.of(type.getRecordComponents()).map(RecordComponent::getName).toList());
    }
    for (Class<?> nested : type.getDeclaredClasses()) {
      describe(nested);
    }
  }

  private static String defaultOf(Executable member) {
    return member instanceof Method method && method.getDefaultValue() != null
        ? " default " + Arrays.deepToString(new Object[] {method.getDefaultValue()})
        : "";
  }

  private static void add(Class<?> type, String fact) {
    API.add(
        type.getName()
            + ": "
            + fact.replace(type.getName() + ".", "")
                .replaceAll("\\bjava\\.(lang|util)\\.(?=[A-Z])|^public ", ""));
  }

  private static boolean isVisible(int modifiers) {
    return Modifier.isPublic(modifiers) || Modifier.isProtected(modifiers);
  }
}
