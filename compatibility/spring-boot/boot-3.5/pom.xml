<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.sluice</groupId>
    <artifactId>sluice-spring-boot</artifactId>
    <version>0.1.0</version>
  </parent>

  <artifactId>sluice-boot-3.5</artifactId>
  <description>The starter on Spring Boot 3.5 with Spring AI 1.1.</description>

  <properties>
    <spring-boot.version>3.5.16</spring-boot.version>
    <spring-ai.version>1.1.2</spring-ai.version>
    <!-- What this Boot manages, which the root's pins would override. -->
    <reactor.version>3.7.19</reactor.version>
    <slf4j.version>2.0.18</slf4j.version>
  </properties>

  <build>
    <plugins>
      <plugin>
        <groupId>org.springframework.boot</groupId>
        <artifactId>spring-boot-maven-plugin</artifactId>
      </plugin>
    </plugins>
  </build>
</project>
