<?xml version="1.0" encoding="UTF-8"?>
{#- HTML is embedded as escaped text. Moodle uses the first answer that a number matches. #}
<quiz>
{%- for name, variants in bank.items() %}
<question type="category">
  <category><text>$course$/top/{{ quiz.title }} ({{ quiz.code }})/{{ name | replace("/", "//") }}</text></category>
</question>
{%- for variant in variants %}
{%- set problem, picture = variant.problem, variant.picture %}
<question type="{{ 'multichoice' if problem.options else 'numerical' }}">
  <name><text>{{ variant.name }}</text></name>
  <questiontext format="html">
    <text>{{ variant.question_html }}{% if picture %}{% filter forceescape %}<p><img src="@@PLUGINFILE@@/{{ variant.name }}.png" width="{{ picture.width }}" alt="{{ picture.description }}"></p>{% endfilter %}{% endif %}</text>
    {%- if picture %}
    <file name="{{ variant.name }}.png" path="/" encoding="base64">{{ base64(picture.png).decode() }}</file>
    {%- endif %}
  </questiontext>
  <generalfeedback format="html"><text>{{ variant.solution_html }}</text></generalfeedback>
  <defaultgrade>1</defaultgrade>
  {%- if problem.options %}
  <single>true</single>
  <shuffleanswers>false</shuffleanswers>
  <answernumbering>abc</answernumbering>
  {%- endif %}
  {%- if variant.rounded_answer %}
  {#- Moodle prints the first correct answer as the key. This one is within the next one's range. #}
  <answer fraction="100">
    <text>{{ variant.rounded_answer }}</text>
    <tolerance>0</tolerance>
    <feedback format="html"><text></text></feedback>
  </answer>
  {%- endif %}
  {%- for answer in problem.options or [problem.right] + variant.feedback_by_answer | list %}
  <answer fraction="{{ 100 if answer == problem.right else 0 }}"{% if problem.options %} format="html"{% endif %}>
    {%- if problem.options %}
    <text>{{ answer | escape | forceescape }}</text>
    {%- else %}
    <text>{{ "%.10g" | format(answer) }}</text>
    <tolerance>{{ "%.6f" | format(problem.tolerance) }}</tolerance>
    {%- endif %}
    <feedback format="html"><text>{{ variant.feedback_by_answer.get(answer, "") }}</text></feedback>
  </answer>
  {%- endfor %}
</question>
{%- endfor %}
{%- endfor %}
</quiz>
