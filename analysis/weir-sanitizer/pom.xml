<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.weir</groupId>
    <artifactId>weir-parent</artifactId>
    <version>0.1.0</version>
    <relativePath>../..</relativePath>
  </parent>

  <artifactId>weir-sanitizer</artifactId>
  <description>Trace events in, findings out.</description>

  <properties>
    <!-- GrowthTest weighs the heap, so a full collection must leave no dead objects in it. -->
    <test.jvm>-XX:+UseSerialGC -XX:MarkSweepDeadRatio=0 -Xmn512m -XX:FreqInlineSize=100</test.jvm>
  </properties>

  <dependencies>
    <dependency>
      <groupId>dev.weir</groupId>
      <artifactId>weir-trace</artifactId>
    </dependency>
  </dependencies>
</project>
