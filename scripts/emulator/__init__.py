"""Runs moto as the rig's AWS, with what it lacks for a teardown added. See docs/rig.md."""
