#!/bin/sh
# Stands in for a program that sends requests.
sleep 0.2
