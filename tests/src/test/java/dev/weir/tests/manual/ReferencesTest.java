package dev.weir.tests.manual;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.tests.support.Weir;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** The manual's links lead somewhere, and its index lists every page. */
class ReferencesTest {
  private static final Path DOCS = Weir.ROOT.resolve("docs");
  private static final Pattern LINK = Pattern.compile("]\\((?!https?:)([^)\\s]+)\\)");
  private static final Pattern HEADING = Pattern.compile("(?m)^#+ (.*)$");

  static List<Path> pages() throws IOException {
    try (Stream<Path> files = Files.walk(DOCS)) {
      return Stream.concat(
              Stream.of("README.md", "CONTRIBUTING.md").map(Weir.ROOT::resolve),
              files.filter(file -> file.toString().endsWith(".md")))
          .toList();
    }
  }

  @ParameterizedTest
  @MethodSource("pages")
  void everyLinkLeadsToAFileAndAHeading(Path page) throws IOException {
    var broken = new ArrayList<String>();
    for (String link : find(LINK, page)) {
      String[] parts = link.split("#", 2);
      Path target = parts[0].isEmpty() ? page : page.resolveSibling(parts[0]);
      if (!Files.exists(target) || (parts.length > 1 && !anchors(target).contains(parts[1]))) {
        broken.add(link);
      }
    }

    assertThat(broken).as("the broken links of %s", page).isEmpty();
  }

  @Test
  void theIndexListsEveryPage() throws IOException {
    Path index = DOCS.resolve("README.md");

    assertThat(find(LINK, index).stream().map(DOCS::resolve).toList())
        .containsAll(
            pages().stream().filter(page -> page.startsWith(DOCS) && !page.equals(index)).toList());
  }

  private static List<String> anchors(Path page) throws IOException {
    return find(HEADING, page).stream()
        .map(heading -> heading.toLowerCase(Locale.ROOT))
        .map(heading -> heading.replaceAll("[^\\w -]", "").replace(' ', '-'))
        .toList();
  }

  private static List<String> find(Pattern pattern, Path page) throws IOException {
    String prose = Files.readString(page).replaceAll("(?ms)^```.*?^```$", "");
    return pattern.matcher(prose).results().map(match -> match.group(1)).toList();
  }
}
