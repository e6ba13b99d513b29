"""Quizzes drawn from the problem families, for paper and for an LMS."""
