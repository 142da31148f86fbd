package dev.weir.tests.report;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.base.testing.Prerequisites;
import dev.weir.base.testing.SampleRank;
import dev.weir.base.testing.SampleTraces;
import dev.weir.cli.CommandResult;
import dev.weir.cli.InProcessWeir;
import dev.weir.dump.Dump;
import dev.weir.dump.DumpOptions;
import dev.weir.tensor.Tensor;
import dev.weir.tests.support.Weir;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.openqa.selenium.By;
import org.openqa.selenium.Keys;
import org.openqa.selenium.OutputType;
import org.openqa.selenium.Rectangle;
import org.openqa.selenium.WebElement;
import org.openqa.selenium.chrome.ChromeDriver;
import org.openqa.selenium.chrome.ChromeDriverService;
import org.openqa.selenium.chrome.ChromeOptions;
import org.openqa.selenium.interactions.Actions;

/**
 * Opens pages in headless Chromium, and leaves a screenshot of each in {@code target/screenshots}.
 */
class PageTest {
  private static ChromeDriver browser;

  @TempDir static Path profile;
  @TempDir Path folder;

  @BeforeAll
  static void startBrowser() {
    Prerequisites.requireFile("/usr/bin/chromedriver");
    var options = new ChromeOptions().setBinary("/usr/bin/chromium");
    options.addArguments(
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--disable-dev-shm-usage",
        "--window-size=1280,1400",
        "--user-data-dir=" + profile);
    if (System.getProperty("user.name").equals("root")) {
      options.addArguments("--no-sandbox");
    }
    browser =
        new ChromeDriver(
            new ChromeDriverService.Builder()
                .usingDriverExecutable(new File("/usr/bin/chromedriver"))
                .build(),
            options);
  }

  @AfterAll
  static void stopBrowser() {
    if (browser != null) {
      browser.quit();
    }
  }

  @Test
  void aRaceHasItsSourceItsTwoSidesAndTheArrowThatIsMissingBetweenThem() throws IOException {
    Files.writeString(
        Files.createDirectory(folder.resolve("src")).resolve("P 1.java"),
        "alloc();\ncopy(x);\nblur(x < 1);\n");
    open("race", SampleTraces.RACE);

    assertThat(texts(".finding mark")).containsExactly("2copy(x);", "3blur(x < 1);");
    assertThat(texts(".finding .names div")).containsExactly("host", "copy", "other", "compute");
    assertThat(texts(".finding .side text")).containsExactly("upload", "blur{0}");
    assertThat(all(".finding path.wait:not(.head)")).hasSize(1);
    Rectangle from = all(".side rect").getFirst().getRect();
    Rectangle to = all(".side rect").getLast().getRect();
    Rectangle head = all(".head.missing").getFirst().getRect();
    assertThat(all("path.missing").getFirst().getRect().x)
        .isBetween(from.x + from.width - 4, from.x + from.width + 4);
    assertThat(head.x).isBetween(to.x, to.x + to.width);
    assertThat(head.y + head.height).isBetween(to.y - 4, to.y + 4);
    assertThat(texts(".process figcaption").getLast())
        .contains("device 0 memory: peak 4 KiB", "0 bytes live at the end");
  }

  @Test
  void keysReachEverySectionAndStepAndBothThemesCanBeRead() throws IOException {
    open("keys", SampleTraces.RACE);
    new Actions(browser).sendKeys("j").perform();
    assertThat(browser.switchTo().activeElement().getDomAttribute("id")).isEqualTo("finding-1");
    new Actions(browser).sendKeys(Keys.TAB, Keys.ARROW_LEFT, Keys.ARROW_LEFT).perform();
    assertThat(texts(".finding figcaption"))
        .containsExactly("upload on stream copy · writes x · src/P 1.java:2 · trace line 2");
    new Actions(browser).sendKeys(Keys.TAB, Keys.ENTER).perform();
    assertThat(all("pre.rule").getFirst().getText()).startsWith("kind=race");
    new Actions(browser).sendKeys("j").perform();
    assertThat(browser.switchTo().activeElement().getDomAttribute("class")).isEqualTo("process");

    var backgrounds = new ArrayList<Double>();
    for (String theme : List.of("light", "dark")) {
      double background = luminance("body", "background-color");
      backgrounds.add(background);
      for (String text : List.of("body", ".facts", ".place", ".badge.error")) {
        double foreground = luminance(text, "color");
        assertThat(
                (Math.max(foreground, background) + 0.05)
                    / (Math.min(foreground, background) + 0.05))
            .as(text)
            .isGreaterThan(4.5);
      }
      saveScreenshot(theme);
      new Actions(browser).sendKeys("t").perform();
    }
    assertThat(backgrounds.getFirst()).isGreaterThan(10 * backgrounds.getLast());
  }

  @Test
  void likeRanksShareALaneInWhichTheMismatchIsMarkedAboveTheExpectedCall() throws IOException {
    SampleRank.store(
        folder.resolve("ranks"),
        IntStream.range(0, 4)
            .mapToObj(
                rank ->
                    new SampleRank(rank, 4)
                        .barrier(1)
                        .allReduce(rank == 2 ? "max" : "sum", 8, 2)
                        .exit())
            .toArray(String[]::new));
    show("collectives", "/ranks");

    assertThat(texts(".finding .names div")).containsExactly("rank 2", "ranks 0, 1, 3");
    assertThat(texts(".ranks .names div")).containsExactly("rank 2", "ranks 0, 1, 3");
    Rectangle odd = all(".finding .side rect").getFirst().getRect();
    Rectangle expected = all(".finding .expected rect").getFirst().getRect();
    assertThat(odd.x).isEqualTo(expected.x);
    assertThat(odd.y + odd.height).isLessThan(expected.y);
    assertThat(all(".finding .side text").getFirst().getRect().width).isLessThan(odd.width);

    new Actions(browser).sendKeys("j", Keys.TAB, Keys.ARROW_LEFT).perform();
    assertThat(texts(".finding figcaption"))
        .containsExactly("rank 2: barrier, collective 1 of group `default` · train.py:1");
  }

  @Test
  void namesStayText() throws IOException {
    String name = "</title></script></style><img src=x onerror=alert(1)>\\\"'&amp;\\u001b[2J";
    open(
        "names",
        SampleTraces.RACE
            .replaceAll("\"(x|copy|upload|e)\"", Matcher.quoteReplacement("\"" + name + "\""))
            .replace("src/P", name));

    assertThat(all("img, [onerror]")).isEmpty();
    assertThat(all("script")).hasSize(1);
    assertThat(texts(".finding .names div")).contains(name.replace("\\\"", "\""));
  }

  @Test
  void aLongTraceGivesASmallPageWithThePartAroundEachSideAndItsPeak() throws IOException {
    List<String> lines = SampleTraces.RACE.lines().toList();
    String churn =
        "{\"op\":\"alloc\",\"buffer\":\"t\",\"bytes\":64}\n{\"op\":\"free\",\"buffer\":\"t\"}\n";
    Path page =
        open(
            "long",
            lines.get(0)
                + "\n"
                + lines.get(1)
                + "\n"
                + churn.repeat(250_000)
                + churn.replace("64", "1044480")
                + churn.repeat(250_000)
                + lines.get(4));

    assertThat(Files.size(page)).isLessThan(150_000);
    assertThat(texts(".finding .side text")).containsExactly("upload", "blur{0}");
    assertThat(texts(".finding .note")).containsExactly("999,988 calls");
    assertThat(texts(".process text.marked")).containsExactly("peak 1 MiB");
  }

  @Test
  void twoRunsShowEachRanksErrorsAndWhereInTheTensorTheyStart() throws IOException {
    for (String side : List.of("good", "bad")) {
      for (int rank = 0; rank < 2; rank++) {
        float[] values = new float[8 * 16];
        Arrays.fill(values, 1);
        try (Dump dump = Dump.open(folder.resolve(side), DumpOptions.steps("1").rank(rank, 2))) {
          dump.add("in", Tensor.of(values, 8, 16));
          if (side.equals("bad") && rank == 1) {
            values[2 * 16 + 5] = 3;
            values[7 * 16 + 15] = Float.NaN;
          }
          dump.add("out", Tensor.of(values, 8, 16));
        }
      }
    }
    show("runs", "/good /bad");

    assertThat(texts("h2").getFirst()).contains("out at step 1 on rank 1");
    assertThat(all(".errors"))
        .extracting(each -> each.findElements(By.cssSelector("circle.marked")).size())
        .containsExactly(1, 0, 1);
    Rectangle whole = all(".heat rect.shade0").getFirst().getRect();
    int cell = whole.width / 16;
    assertThat(all(".heat rect:not(.shade0)"))
        .extracting(
            each ->
                each.getDomAttribute("class")
                    + " "
                    + (each.getRect().y - whole.y) / cell
                    + " "
                    + (each.getRect().x - whole.x) / cell)
        .containsExactly("shade4 2 5", "shade5 7 15");
  }

  @Test
  void keysMoveAlongTheErrorsAndOpenModulesAndAPhoneNeedsNoSidewaysScrolling() throws IOException {
    for (String side : List.of("good", "bad")) {
      try (Dump dump = Dump.open(folder.resolve(side), DumpOptions.steps("1").rank(0, 1))) {
        for (int layer = 0; layer < 3; layer++) {
          float[] values = new float[64];
          Arrays.fill(values, side.equals("bad") && layer > 0 ? 3 : 2);
          dump.add("encoder.layers." + layer + ".feed_forward.output", Tensor.of(values));
        }
      }
    }
    show("modules", "/good /bad");

    new Actions(browser).sendKeys("j", "j", Keys.TAB).perform();
    assertThat(texts(".errors figcaption").getFirst())
        .startsWith("encoder.layers.1.feed_forward.output at step 1 on rank 0: error 0.5");
    new Actions(browser).sendKeys(Keys.ARROW_LEFT).perform();
    assertThat(texts(".errors figcaption").getFirst()).contains("layers.0").endsWith("equal");

    assertThat(all(".leaf"))
        .extracting(WebElement::isDisplayed)
        .containsExactly(false, true, false);
    new Actions(browser).sendKeys("j", Keys.TAB, Keys.TAB, Keys.TAB, Keys.TAB).perform();
    new Actions(browser).sendKeys(Keys.ENTER, Keys.TAB, Keys.ENTER).perform();
    assertThat(all(".leaf")).extracting(WebElement::isDisplayed).containsExactly(true, true, false);

    browser.executeCdpCommand(
        "Emulation.setDeviceMetricsOverride",
        Map.of("width", 360, "height", 1400, "deviceScaleFactor", 1, "mobile", false));
    try {
      saveScreenshot("phone");
      assertThat((Long) browser.executeScript("return document.documentElement.scrollWidth"))
          .isLessThanOrEqualTo(360);
    } finally {
      browser.executeCdpCommand("Emulation.clearDeviceMetricsOverride", Map.of());
    }
  }

  private Path open(String name, String trace) throws IOException {
    Files.writeString(folder.resolve("t.jsonl"), trace);
    return show(name, "/t.jsonl");
  }

  private Path show(String name, String inputs) throws IOException {
    CommandResult result = InProcessWeir.run(folder, "report --out /page.html " + inputs, false);
    assertThat(result.exit()).as(result.err()).isOne();
    browser.get(folder.resolve("page.html").toUri().toString());
    assertThat(browser.manage().logs().get("browser").getAll()).isEmpty();
    assertThat(browser.executeScript("return performance.getEntriesByType('resource').length"))
        .isEqualTo(0L);
    saveScreenshot(name);
    return folder.resolve("page.html");
  }

  private static void saveScreenshot(String name) throws IOException {
    Path shots = Files.createDirectories(Weir.ROOT.resolve("tests/target/screenshots"));
    Files.write(shots.resolve(name + ".png"), browser.getScreenshotAs(OutputType.BYTES));
  }

  private static List<WebElement> all(String selector) {
    return browser.findElements(By.cssSelector(selector));
  }

  private static List<String> texts(String selector) {
    return all(selector).stream().map(each -> each.getDomProperty("textContent")).toList();
  }

  /** As WCAG defines it, with a plain gamma for its curve. */
  private static double luminance(String selector, String property) {
    double[] light =
        Pattern.compile("[0-9]+")
            .matcher(all(selector).getFirst().getCssValue(property))
            .results()
            .mapToDouble(part -> Math.pow(Double.parseDouble(part.group()) / 255, 2.2))
            .toArray();
    return 0.2126 * light[0] + 0.7152 * light[1] + 0.0722 * light[2];
  }
}
